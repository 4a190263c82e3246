//! The assistant's message that the AI SDK's client builds from the events, and sends back.

use serde_json::{Value, json};

use super::exchange::{append, text};
use crate::target::http::dialogue::random_uuid;

#[derive(Clone)]
pub(super) struct AssistantMessage {
    pub(super) id: String,
    parts: Vec<Value>,
    /// The kind, the id and the place of each text and reasoning part that has not ended.
    open: Vec<(String, String, usize)>,
}

impl AssistantMessage {
    pub(super) fn new() -> Self {
        Self { id: random_uuid(), parts: Vec::new(), open: Vec::new() }
    }

    pub(super) fn to_json(&self) -> Value {
        json!({"id": self.id, "role": "assistant", "parts": self.parts})
    }

    /// Whether the server has left the call for the client to answer.
    pub(super) fn awaits_client(&self, call_id: &str) -> bool {
        let part = self.parts.iter().rfind(|part| part["toolCallId"] == call_id);
        part.is_some_and(|part| {
            part["state"] == "input-available" && part["providerExecuted"] != true
        })
    }

    pub(super) fn decide(&mut self, call_id: &str, approved: bool, reason: Option<&str>) {
        let Some(part) = self.tool(call_id) else { return };
        part["state"] = "approval-responded".into();
        part["approval"]["approved"] = approved.into();
        reason.into_iter().for_each(|reason| part["approval"]["reason"] = reason.into());
    }

    pub(super) fn set_output(&mut self, call_id: &str, output: Value) {
        let Some(part) = self.tool(call_id) else { return };
        (part["state"], part["output"]) = ("output-available".into(), output);
    }

    pub(super) fn apply(&mut self, event: &Value) {
        let (kind, call_id) = (text(event, "type"), text(event, "toolCallId"));
        match kind.split_once('-').unwrap_or((kind, "")) {
            ("start", "") => {
                event["messageId"].as_str().into_iter().for_each(|id| self.id = id.into())
            }
            ("start", "step") => self.parts.push(json!({"type": "step-start"})),
            ("reset", "step") => {
                let start = self.parts.iter().rposition(|part| part["type"] == "step-start");
                self.parts.truncate(start.map_or(0, |start| start + 1));
                self.open.clear();
            }
            (kind @ ("text" | "reasoning"), stage @ ("start" | "delta" | "end")) => {
                self.apply_text(kind, stage, event);
            }
            ("tool", "input-available" | "input-error") => self.add_call(event),
            ("tool", "output-available") => self.set_output(call_id, event["output"].clone()),
            ("tool", "approval-response") => {
                let asked = self.parts.iter().find(|p| p["approval"]["id"] == event["approvalId"]);
                let call_id = asked.map(|part| text(part, "toolCallId").to_owned());
                self.decide(&call_id.unwrap_or_default(), event["approved"] == true, None);
            }
            ("tool", stage) => {
                self.tool(call_id).into_iter().for_each(|p| advance(p, stage, event))
            }
            ("data" | "source" | "file", _) if event["transient"] != true => {
                let is_same = |part: &&mut Value| part["type"] == kind && part["id"] == event["id"];
                match self.parts.iter_mut().find(is_same).filter(|_| event["id"].is_string()) {
                    Some(part) => *part = event.clone(),
                    None => self.parts.push(event.clone()),
                }
            }
            _ => {}
        }
    }

    fn apply_text(&mut self, kind: &str, stage: &str, event: &Value) {
        let id = text(event, "id");
        let is_same = |open: &(String, String, usize)| open.0 == kind && open.1 == id;
        let place = self.open.iter().find(|open| is_same(open)).map(|open| open.2);
        let place = place.unwrap_or_else(|| {
            self.open.push((kind.into(), id.into(), self.parts.len()));
            self.parts.push(json!({"type": kind, "text": "", "state": "done"}));
            self.parts.len() - 1
        });
        append(&mut self.parts[place]["text"], text(event, "delta"));
        copy(event, "providerMetadata", &mut self.parts[place], "providerMetadata");
        if stage == "end" {
            self.open.retain(|open| !is_same(open));
        }
    }

    fn add_call(&mut self, event: &Value) {
        let name = text(event, "toolName");
        let mut part = match event["dynamic"] == true {
            true => json!({"type": "dynamic-tool", "toolName": name}),
            false => json!({"type": format!("tool-{name}")}),
        };
        part["state"] = "input-available".into();
        for key in ["toolCallId", "input", "providerExecuted"] {
            copy(event, key, &mut part, key);
        }
        copy(event, "providerMetadata", &mut part, "callProviderMetadata");
        if event["type"] == "tool-input-error" {
            advance(&mut part, "output-error", event);
        }
        // A call that waited for approval may be streamed again.
        match self.tool(text(event, "toolCallId")).filter(|p| p["state"] == "approval-responded") {
            Some(known) => known["input"] = part["input"].take(),
            None => self.parts.push(part),
        }
    }

    fn tool(&mut self, call_id: &str) -> Option<&mut Value> {
        self.parts.iter_mut().rfind(|part| part["toolCallId"] == call_id)
    }
}

fn advance(part: &mut Value, stage: &str, event: &Value) {
    match stage {
        "output-error" | "output-denied" => {
            part["state"] = stage.into();
            copy(event, "errorText", part, "errorText");
        }
        "approval-request" => {
            part["state"] = "approval-requested".into();
            part["approval"] = json!({"id": event["approvalId"]});
            for key in ["signature", "inputSchemaInput", "isAutomatic"] {
                copy(event, key, &mut part["approval"], key);
            }
            copy(event, "approvalDescriptor", &mut part["approval"], "descriptor");
        }
        _ => {}
    }
}

/// The SDK refuses `null` where a key is optional.
fn copy(from: &Value, from_key: &str, to: &mut Value, to_key: &str) {
    if !from[from_key].is_null() {
        to[to_key] = from[from_key].clone();
    }
}
