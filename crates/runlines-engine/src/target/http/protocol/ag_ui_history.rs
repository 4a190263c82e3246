//! The messages and the state that an AG-UI client builds from the events.

use serde::Deserialize;
use serde_json::{Value, json};

use super::exchange::{append, text};
use crate::target::http::dialogue::random_uuid;
use crate::target::reply_json::each_of;

#[derive(Clone, Default)]
pub(super) struct History {
    pub(super) messages: Vec<Value>,
    pub(super) state: Option<Value>,
    /// The ids of the last text and the last call, which a chunk without an id continues.
    open_text: String,
    open_call: String,
}

impl History {
    pub(super) fn add_user(&mut self, text: &str) {
        self.messages.push(json!({"id": random_uuid(), "role": "user", "content": text}));
    }

    pub(super) fn add_result(&mut self, id: &str, call_id: &str, content: &Value) {
        self.messages
            .push(json!({"id": id, "role": "tool", "toolCallId": call_id, "content": content}));
    }

    /// The messages since the user's last one. Ids may be used again in a later turn.
    fn turn(&self) -> &[Value] {
        self.messages.rsplit(|message| message["role"] == "user").next().unwrap_or_default()
    }

    fn turn_mut(&mut self) -> &mut [Value] {
        let start = self.messages.len() - self.turn().len();
        &mut self.messages[start..]
    }

    pub(super) fn role_of(&self, id: &str) -> Option<&str> {
        self.messages.iter().rfind(|message| message["id"] == id)?["role"].as_str()
    }

    pub(super) fn has_words(&self, id: &str, words: &str) -> bool {
        let is_same = |message: &Value| message["content"] == words;
        self.turn().iter().any(is_same) || self.messages.iter().any(|m| m["id"] == id && is_same(m))
    }

    pub(super) fn has_call(&self, id: &str) -> bool {
        self.turn().iter().flat_map(|m| each_of(&m["toolCalls"])).any(|call| call["id"] == id)
    }

    pub(super) fn has_result(&self, call_id: &str) -> bool {
        self.turn().iter().any(|message| message["toolCallId"] == call_id)
    }

    /// `event`, with the id that a chunk may leave out.
    pub(super) fn with_ids(&mut self, event: &Value) -> Value {
        let (key, open) = match text(event, "type") {
            "TEXT_MESSAGE_CHUNK" | "REASONING_MESSAGE_CHUNK" => ("messageId", &mut self.open_text),
            "TOOL_CALL_CHUNK" => ("toolCallId", &mut self.open_call),
            _ => return event.clone(),
        };
        let mut event = event.clone();
        match event[key].as_str() {
            Some(id) => id.clone_into(open),
            None => event[key] = open.as_str().into(),
        }
        event
    }

    pub(super) fn apply(&mut self, event: &Value) -> Result<(), String> {
        let (id, delta) = (text(event, "messageId"), text(event, "delta"));
        match text(event, "type") {
            "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
                let role = event["role"].as_str().unwrap_or("assistant");
                append(&mut self.message(id, role)["content"], delta);
            }
            "REASONING_MESSAGE_START" | "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK" => {
                append(&mut self.message(id, "reasoning")["content"], delta);
            }
            "REASONING_ENCRYPTED_VALUE" => {
                let (id, value) = (text(event, "entityId"), event["encryptedValue"].clone());
                let owner = match event["subtype"] == "message" {
                    true => Some(self.message(id, "reasoning")),
                    false => self.call(id),
                };
                owner.into_iter().for_each(|owner| owner["encryptedValue"] = value.clone());
            }
            "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => self.apply_call(event),
            "TOOL_CALL_RESULT" => self.add_result(id, text(event, "toolCallId"), &event["content"]),
            "MESSAGES_SNAPSHOT" => {
                self.messages =
                    each_of(&event["messages"]).filter(|m| m.is_object()).cloned().collect();
            }
            "STATE_SNAPSHOT" => self.state = Some(event["snapshot"].clone()),
            "STATE_DELTA" => {
                let wrong = |error: String| format!("its `STATE_DELTA` cannot be applied: {error}");
                let patch = json_patch::Patch::deserialize(&event["delta"]);
                let patch = patch.map_err(|error| wrong(error.to_string()))?;
                // A client goes on with the old state, until a snapshot corrects it.
                if json_patch::patch(self.state.get_or_insert_default(), &patch).is_err() {
                    tracing::debug!("a STATE_DELTA does not fit the state, and is skipped");
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_call(&mut self, event: &Value) {
        let id = text(event, "toolCallId");
        let is_start = event["type"] == "TOOL_CALL_START";
        if !self.has_call(id) || is_start && self.has_result(id) {
            let parent = event["parentMessageId"].as_str().map_or_else(random_uuid, Into::into);
            let function = json!({"name": event["toolCallName"], "arguments": ""});
            let call = json!({"id": id, "type": "function", "function": function});
            match &mut self.message(&parent, "assistant")["toolCalls"] {
                Value::Array(calls) => calls.push(call),
                none => *none = json!([call]),
            }
        }
        let Some(arguments) = self.call(id).and_then(|c| c.pointer_mut("/function/arguments"))
        else {
            return;
        };
        // A resumed call may be streamed again.
        if is_start {
            arguments.take();
        }
        append(arguments, text(event, "delta"));
    }

    fn call(&mut self, id: &str) -> Option<&mut Value> {
        let lists =
            self.turn_mut().iter_mut().filter_map(|m| m.get_mut("toolCalls")?.as_array_mut());
        lists.flatten().rfind(|call| call["id"] == id)
    }

    fn message(&mut self, id: &str, role: &str) -> &mut Value {
        let is_last = self.messages.last().is_some_and(|last| last["id"] == id);
        if !is_last && !self.turn().iter().any(|message| message["id"] == id) {
            self.messages.push(json!({"id": id, "role": role}));
        }
        let place = self.messages.iter().rposition(|message| message["id"] == id);
        &mut self.messages[place.unwrap_or_default()]
    }
}
