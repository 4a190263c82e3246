//! Writes a request in the format that is asked for.

use bytes::Bytes;
use runlines_core::Part;
use runlines_core::suite::{Api, ModelSpec};
use serde_json::Value;

use super::bound_reasoning::drop_bound_reasoning;
use super::dialect::Dialect;
use super::draft::items;
use super::outgoing::{Fields, Outgoing, SCHEMA_PROMPT};
use super::{chat, converse, messages, responses};
use crate::Request;
use crate::failure::{Cause, Failure};

/// The members of a body that say what the model is told, and not how it is to answer.
const CONVERSATION: [&str; 6] =
    ["system", "instructions", "tools", "toolConfig", "messages", "input"];

pub(crate) fn write(out: &Outgoing, api: Api) -> Result<Bytes, Failure> {
    let mut parts = out.request.messages.iter().flat_map(|message| &message.parts);
    if api != Api::Chat && parts.any(|part| matches!(part, Part::Audio(_))) {
        return Err(Failure::new(Cause::Invalid, "only `api: chat` carries audio"));
    }
    let written = if out.dialect.bound_reasoning {
        write_body(out, api)
    } else {
        let mut messages = out.request.messages.to_vec();
        messages.iter_mut().for_each(drop_bound_reasoning);
        write_body(
            &Outgoing { request: Request { messages: &messages, ..out.request }, ..*out },
            api,
        )
    };
    written.map(Bytes::from).map_err(|error| Failure::new(Cause::Invalid, error.to_string()))
}

fn write_body(out: &Outgoing, api: Api) -> serde_json::Result<Vec<u8>> {
    let mut body = Fields::new(&out.spec.extra_body);
    if api != Api::Converse {
        body.put("model", Some(out.model))?;
        body.put("stream", out.spec.stream.then_some(true))?;
        body.put("temperature", out.spec.sampling.temperature)?;
        body.put("top_p", out.spec.sampling.top_p)?;
    }
    match api {
        Api::Chat => chat::write(out, body),
        Api::Responses => responses::write(out, body),
        Api::Messages => messages::write(out, body),
        Api::Converse => converse::write(out, body),
    }
}

/// The conversation and the tools in a body that was written here, without the schema that some
/// servers get in the system prompt.
pub fn conversation_in(body: &[u8]) -> Value {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut conversation: Value =
        CONVERSATION.iter().map(|key| (*key, body[key].clone())).collect();
    let blocks = (0..items(&body["system"]).len()).map(|n| format!("/system/{n}/text"));
    for place in blocks.chain(["/system", "/instructions", "/messages/0/content"].map(Into::into)) {
        if let Some(Value::String(text)) = conversation.pointer_mut(&place) {
            text.truncate(text.rfind(&format!("\n\n{SCHEMA_PROMPT}")).unwrap_or(text.len()));
        }
    }
    conversation
}

/// Each value that [`conversation_in`] could give for `request`, whichever server it was sent to.
pub fn conversations_of(request: Request<'_>) -> Vec<Value> {
    let (spec, plain) = (&ModelSpec::default(), Dialect::default());
    let ways = [Api::Chat, Api::Responses, Api::Messages, Api::Converse].map(|api| (api, plain));
    let with_reasoning = (Api::Chat, Dialect { reasoning_in_every_reply: true, ..plain });
    let unmarked =
        [Api::Messages, Api::Converse].map(|api| (api, Dialect { cache_marks: false, ..plain }));
    let bodies =
        ways.into_iter().chain([with_reasoning]).chain(unmarked).filter_map(|(api, dialect)| {
            write(&Outgoing { request, spec, model: "", dialect }, api).ok()
        });
    bodies.map(|body| conversation_in(&body)).collect()
}
