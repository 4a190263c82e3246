//! The replies of Ollama's own API, which only captured calls use. Its requests are read as those
//! of Chat Completions.

use runlines_core::Usage;
use serde_json::Value;

use super::draft::{Draft, items, text_of, tool_call};
use super::json::{count, refuse_error};
use crate::failure::Failure;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "model", "remote_model", "remote_host", "created_at", "message", "response", "thinking",
    "done", "done_reason", "logprobs",
];
const MESSAGE_KEYS: &[&str] = &["role", "content", "thinking", "tool_calls", "images"];

/// A whole reply is one object, and a stream has one on each line.
pub(super) fn read(draft: &mut Draft, body: &[u8]) -> Result<(), Failure> {
    for object in serde_json::Deserializer::from_slice(body).into_iter::<Value>() {
        add(draft, &object.map_err(Failure::malformed)?)?;
    }
    draft.require_end()
}

fn add(draft: &mut Draft, object: &Value) -> Result<(), Failure> {
    refuse_error(object.get("error").cloned())?;
    let message = &object["message"];
    draft.skip_other_keys("key", object, KEYS);
    draft.skip_other_keys("key", message, MESSAGE_KEYS);
    draft.has_answer |= message.is_object() || object["response"].is_string();
    draft.model = object["model"].as_str().map(Into::into).or(draft.model.take());
    draft.text += &text_of(message.get("content").unwrap_or(&object["response"]));
    draft.reasoning += &text_of(message.get("thinking").unwrap_or(&object["thinking"]));
    for call in items(&message["tool_calls"]) {
        let function = &call["function"];
        match function["name"].is_string() {
            true => {
                draft.calls.push(tool_call(&call["id"], &function["name"], &function["arguments"]))
            }
            false => draft.skip("form of", "tool_calls"),
        }
    }
    if object["done"] == true {
        draft.stop_reason = Some(object["done_reason"].as_str().unwrap_or("stop").into());
        draft.usage = object.get("eval_count").map(|output| Usage {
            input: count(&object["prompt_eval_count"]),
            output: count(output),
            ..Usage::default()
        });
    }
    Ok(())
}
