//! The UI message stream of Vercel's AI SDK. The client keeps the history.

use async_trait::async_trait;
use runlines_core::trace::unfinished;
use serde_json::{Value, json};

use super::ai_sdk_message::AssistantMessage;
use super::exchange::{Exchange, UserInput, append, events_of, text};
use super::reading::{Reading, usage_in};
use super::waiting::Pause;
use crate::target::http::dialogue::random_uuid;
use crate::target::http::stream_event::StreamEvent;
use crate::target::http::transport::{Failure, Transport};

const NO_USAGE: &str = "its `finish` event has no `totalUsage` in its `messageMetadata`";
/// Known events that have neither words nor calls.
const PLAIN: [&str; 9] = [
    "start",
    "start-step",
    "finish-step",
    "reset-step",
    "text-start",
    "source-url",
    "source-document",
    "message-metadata",
    "steering-message",
];

pub(super) struct AiSdk {
    chat_id: String,
    /// All but the last reply.
    earlier: Vec<Value>,
    /// After a pause, the server goes on with this message.
    last_reply: Option<AssistantMessage>,
}

impl AiSdk {
    pub(super) fn new() -> Self {
        Self { chat_id: random_uuid(), earlier: Vec::new(), last_reply: None }
    }
}

#[async_trait]
impl Exchange for AiSdk {
    async fn exchange(
        &mut self,
        transport: &Transport<'_>,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<(), Failure> {
        let (mut earlier, mut reply) = (self.earlier.clone(), self.last_reply.clone());
        if input.pauses.is_empty() {
            earlier.extend(reply.take().as_ref().map(AssistantMessage::to_json));
            let parts = [json!({"type": "text", "text": input.text})];
            earlier.push(json!({"id": random_uuid(), "role": "user", "parts": parts}));
        }
        let mut body = json!({"id": self.chat_id, "trigger": "submit-message"});
        if let Some(reply) = &mut reply {
            for pause in input.pauses {
                match &pause.approves {
                    Some(call_id) => reply.decide(call_id, input.is_approved()?, input.reason()),
                    None => {
                        reply.set_output(&pause.id, input.value());
                        reading.result(&pause.id, "", Ok(input.value()));
                    }
                }
            }
            body["messageId"] = reply.id.as_str().into();
        }
        let resumed = reply.as_ref().map(AssistantMessage::to_json);
        body["messages"] = earlier.iter().cloned().chain(resumed).collect();
        let received = transport.stream(transport.url(&[])?, body).await?;

        let mut reply = reply.unwrap_or_else(AssistantMessage::new);
        let events = events_of(transport, received, reading);
        read_events(&events, &mut reply, reading);
        (self.earlier, self.last_reply) = (earlier, Some(reply));
        Ok(())
    }

    fn session_id(&self) -> Option<&str> {
        Some(&self.chat_id)
    }
}

pub(super) fn read_events(
    events: &[StreamEvent],
    reply: &mut AssistantMessage,
    reading: &mut Reading,
) {
    let events_with_data = || events.iter().filter(|e| !e.is_blank()).map(|e| &e.document);
    for event in events_with_data() {
        read(event, reading);
        reply.apply(event);
    }
    let finish = events_with_data().rfind(|event| event["type"] == "finish");
    let count = |kind: &str| events_with_data().filter(|event| event["type"] == kind).count();
    // A stream that an application writes by hand may end with `[DONE]` alone.
    let is_whole =
        events.last().is_some_and(|last| last.is_end()) && count("text-start") <= count("text-end");
    if finish.is_none() && !is_whole {
        reading.fail("its stream stopped before `finish`");
    }
    let steps = count("start-step");
    read_usage(finish.unwrap_or(&Value::Null), steps as u64, reading);
    reading.ask_for_results(|call| reply.awaits_client(&call.id));
}

fn read(event: &Value, reading: &mut Reading) {
    let (kind, id, name) =
        (text(event, "type"), text(event, "toolCallId"), text(event, "toolName"));
    let error = || Err(text(event, "errorText").to_owned());
    match kind {
        "text-delta" if event["delta"].is_string() => {
            reading.say(text(event, "id"), text(event, "delta"));
        }
        "text-end" => reading.end_text(text(event, "id")),
        "tool-input-start" => reading.call(id, name).arguments = Value::Null,
        "tool-input-delta" => {
            let call = reading.open_call(id).into_iter();
            call.for_each(|call| append(&mut call.arguments, text(event, "inputTextDelta")));
        }
        "tool-input-available" => reading.call(id, name).arguments = event["input"].clone(),
        "tool-input-error" => {
            reading.call(id, name).arguments = event["input"].clone();
            reading.result(id, name, error());
        }
        "tool-output-available" if event["preliminary"] == true => {}
        "tool-output-available" => reading.result(id, "", Ok(event["output"].clone())),
        "tool-output-error" => reading.result(id, "", error()),
        "tool-output-denied" => reading.deny(id),
        "tool-approval-request" => reading.pauses.push(Pause {
            id: text(event, "approvalId").into(),
            approves: Some(id.into()),
            question: event["reason"].clone(),
            ..Pause::default()
        }),
        // The server has decided by a rule of its own.
        "tool-approval-response" => reading.pauses.retain(|pause| event["approvalId"] != pause.id),
        "error" => {
            reading.fail(format!("its stream reports an error: {}", text(event, "errorText")))
        }
        "abort" => reading.fail("its reply was aborted"),
        "finish" => {
            unfinished(text(event, "finishReason")).into_iter().for_each(|e| reading.fail(e))
        }
        "file" if text(event, "mediaType").starts_with("image/") => {}
        _ if PLAIN.contains(&kind) || kind.starts_with("reasoning-") => {}
        _ => match kind.strip_prefix("data-") {
            Some(name) => reading.custom(name, &event["data"]),
            None => reading.unknown("the event", kind),
        },
    }
}

/// The stream has usage only if the application adds it.
fn read_usage(finish: &Value, steps: u64, reading: &mut Reading) {
    let metadata = &finish["messageMetadata"];
    let paths = ["/inputTokens", "/outputTokens", "/inputTokenDetails/cacheReadTokens"];
    match ["totalUsage", "usage"].iter().find_map(|key| usage_in(&metadata[key], paths)) {
        Some(usage) => reading.model_call(text(metadata, "model"), Some(usage)),
        None => reading.lacks_usage(NO_USAGE),
    }
    reading.summed_calls = Some(Some(steps).filter(|steps| *steps > 0));
}
