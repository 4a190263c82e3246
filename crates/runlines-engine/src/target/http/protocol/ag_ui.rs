//! AG-UI. The client keeps the history and the state, and sends both with each run.

use async_trait::async_trait;
use runlines_core::text::text_of;
use serde_json::{Map, Value, json};

use super::ag_ui_history::History;
use super::exchange::{Exchange, UserInput, append, events_of, text};
use super::reading::{Reading, usage_in};
use super::waiting::Pause;
use crate::target::http::dialogue::random_uuid;
use crate::target::http::stream_event::StreamEvent;
use crate::target::http::transport::{Failure, Transport};
use crate::target::reply_json::each_of;

const NO_USAGE: &str = "its `RUN_FINISHED` event has no `usage`";
/// Known events that have neither words nor calls. `RAW` repeats another event at its source.
const PLAIN: [&str; 10] = [
    "RUN_STARTED",
    "STEP_STARTED",
    "STEP_FINISHED",
    "TEXT_MESSAGE_START",
    "TOOL_CALL_END",
    "STATE_SNAPSHOT",
    "STATE_DELTA",
    "RAW",
    "SUBAGENT_STARTED",
    "SUBAGENT_FINISHED",
];

pub(super) struct AgUi {
    thread_id: String,
    history: History,
}

impl AgUi {
    pub(super) fn new() -> Self {
        Self { thread_id: random_uuid(), history: History::default() }
    }
}

#[async_trait]
impl Exchange for AgUi {
    async fn exchange(
        &mut self,
        transport: &Transport<'_>,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<(), Failure> {
        let (mut history, mut resume) = (self.history.clone(), Vec::new());
        if input.pauses.is_empty() {
            history.add_user(input.text);
        }
        for pause in input.pauses {
            if pause.answers_tool.is_some() {
                history.add_result(&random_uuid(), &pause.id, &text_of(&input.value()).into());
                reading.result(&pause.id, "", Ok(input.value()));
            } else {
                let payload = payload(pause, input)?;
                resume.push(
                    json!({"interruptId": pause.id, "status": "resolved", "payload": payload}),
                );
            }
        }
        let mut body = transport.with_own_body(json!({
            "threadId": self.thread_id, "runId": random_uuid(), "protocolVersion": "1.0",
            "messages": history.messages, "state": {}, "tools": [], "context": [],
            "forwardedProps": {},
        }))?;
        // The suite's `state` is only the first.
        body["state"] = history.state.get_or_insert_with(|| body["state"].take()).clone();
        if !resume.is_empty() {
            body["resume"] = resume.into();
        }
        let request = transport.post(transport.url(&[])?, &body)?;
        let received = transport.send(request.header("accept", "text/event-stream")).await?;
        let events = events_of(transport, received, reading);
        read_events(&events, &mut history, reading);
        self.history = history;
        Ok(())
    }

    fn session_id(&self) -> Option<&str> {
        Some(&self.thread_id)
    }
}

pub(super) fn read_events(events: &[StreamEvent], history: &mut History, reading: &mut Reading) {
    for event in events.iter().filter(|event| !event.is_blank()) {
        let event = history.with_ids(&event.document);
        read(&event, history, reading);
        history.apply(&event).unwrap_or_else(|error| reading.fail(error));
    }
    if !events.iter().any(|event| event.document["type"] == "RUN_FINISHED") {
        reading.fail("its stream stopped before `RUN_FINISHED`");
        reading.lacks_usage(NO_USAGE);
    }
}

/// The answer to an interrupt, in the form that its schema asks for.
fn payload(pause: &Pause, input: &UserInput<'_>) -> Result<Value, Failure> {
    let typed = |schema: &Value| -> Result<Value, Failure> {
        Ok(match text(schema, "type") {
            "boolean" => input.is_approved()?.into(),
            "number" | "integer" => input.text.trim().parse().unwrap_or(input.text.into()),
            _ => input.text.into(),
        })
    };
    if let Some(given) = input.structured() {
        return Ok(given);
    }
    let no_fields = Map::new();
    let fields = pause.schema["properties"].as_object().unwrap_or(&no_fields);
    let required = &pause.schema["required"];
    let mut needed = fields
        .iter()
        .filter(|(name, _)| fields.len() == 1 || each_of(required).any(|it| it == *name));
    let mut payload = match (needed.next(), needed.next()) {
        (Some((name, schema)), None) => json!({name: typed(schema)?}),
        _ if pause.is_approval() && pause.schema["type"] != "boolean" => {
            json!({"approved": input.is_approved()?})
        }
        _ => return typed(&pause.schema),
    };
    if let Some(reason) = input.reason().filter(|_| fields.contains_key("reason")) {
        payload["reason"] = reason.into();
    }
    Ok(payload)
}

/// `history` does not have `event` yet.
fn read(event: &Value, history: &History, reading: &mut Reading) {
    let (kind, call_id) = (text(event, "type"), text(event, "toolCallId"));
    match kind {
        "TEXT_MESSAGE_END" => reading.end_text(text(event, "messageId")),
        "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
            let (id, delta) = (text(event, "messageId"), text(event, "delta"));
            if event["role"].as_str().or(history.role_of(id)).is_none_or(|it| it == "assistant") {
                reading.say(id, delta);
            }
        }
        "TOOL_CALL_START" => {
            reading.call(call_id, text(event, "toolCallName")).arguments = "".into()
        }
        "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => {
            if reading.open_call(call_id).is_none() {
                reading.call(call_id, text(event, "toolCallName"));
            }
            if let Some(call) = reading.open_call(call_id) {
                append(&mut call.arguments, text(event, "delta"));
            }
        }
        "TOOL_CALL_RESULT" => reading.result(call_id, "", Ok(event["content"].clone())),
        "MESSAGES_SNAPSHOT" => read_snapshot(&event["messages"], history, reading),
        "RUN_FINISHED" => read_end(event, reading),
        "RUN_ERROR" => reading.fail(format!("its run failed: {}", text(event, "message"))),
        "CUSTOM" if text(event, "name").contains("interrupt") => {
            reading.unknown("the event", text(event, "name"));
        }
        "CUSTOM" => reading.custom(text(event, "name"), &event["value"]),
        "ACTIVITY_SNAPSHOT" => reading.custom(text(event, "activityType"), &event["content"]),
        "ACTIVITY_DELTA" => each_of(&event["patch"])
            .for_each(|change| reading.custom(text(event, "activityType"), &change["value"])),
        // The agent may recover from it, as from a tool's error.
        "SUBAGENT_ERROR" => {}
        _ if PLAIN.contains(&kind) || kind.starts_with("REASONING_") => {}
        _ if kind.starts_with("THINKING_") => {}
        _ => reading.unknown("the event", kind),
    }
}

/// Some servers send messages only in a snapshot, and some give streamed ones new ids there.
fn read_snapshot(messages: &Value, history: &History, reading: &mut Reading) {
    let messages = each_of(messages).as_slice();
    let turn = messages.rsplit(|message| message["role"] == "user").next().unwrap_or_default();
    for message in turn {
        let (id, content) = (text(message, "id"), &message["content"]);
        match text(message, "role") {
            "assistant" => {
                let words = content.as_str().unwrap_or_default();
                if !reading.has_said(words) && !history.has_words(id, words) {
                    reading.say(&random_uuid(), words);
                }
                for call in each_of(&message["toolCalls"]) {
                    if !history.has_call(text(call, "id")) {
                        let made = reading.call(text(call, "id"), text(&call["function"], "name"));
                        made.arguments = call["function"]["arguments"].clone();
                    }
                }
            }
            "tool" if !history.has_result(text(message, "toolCallId")) => {
                let outcome =
                    message["error"].as_str().map_or(Ok(content.clone()), |e| Err(e.into()));
                reading.result(text(message, "toolCallId"), "", outcome);
            }
            "activity" => reading.custom(text(message, "activityType"), content),
            "tool" | "reasoning" | "system" | "developer" => {}
            role => reading.unknown("the role", role),
        }
    }
}

fn read_end(event: &Value, reading: &mut Reading) {
    for counts in each_of(&event["usage"]) {
        let usage = usage_in(counts, ["/inputTokens", "/outputTokens", "/cachedInputTokens"]);
        reading.model_call(text(counts, "model"), usage);
    }
    reading.summed_calls = Some(None);
    if each_of(&event["usage"]).len() == 0 {
        reading.lacks_usage(NO_USAGE);
    }
    reading.other_text.extend(event["result"].as_str().map(Into::into));
    let outcome = &event["outcome"];
    match outcome.as_str().unwrap_or(text(outcome, "type")) {
        "" | "success" => {}
        "interrupt" if outcome["interrupts"][0].is_object() => {}
        "cancelled" => reading.fail("its run was cancelled"),
        other => reading.fail(format!("its run ended with the unknown outcome `{other}`")),
    }
    for interrupt in each_of(&outcome["interrupts"]) {
        let schema = &interrupt["responseSchema"];
        let is_yes_or_no = schema.is_null()
            || schema["type"] == "boolean"
            || schema["properties"]["approved"].is_object();
        reading.pauses.push(Pause {
            id: text(interrupt, "id").into(),
            approves: interrupt["toolCallId"].as_str().filter(|_| is_yes_or_no).map(Into::into),
            question: interrupt["message"].clone(),
            schema: schema.clone(),
            answers_tool: None,
        });
    }
    if reading.pauses.is_empty() {
        let pending: Vec<_> = each_of(&outcome["pendingToolCallIds"]).collect();
        reading.ask_for_results(|call| pending.iter().any(|id| **id == call.id));
    }
}
