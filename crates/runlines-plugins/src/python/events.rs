//! The loop's events under PyHarness's names, each a `type` and a `payload`.

use runlines_agent::AgentEvent;
use runlines_core::{Message, Role, ToolResult};
use serde_json::{Value, json};

use super::FlatCall;

pub(crate) fn harness_events(happened: &AgentEvent<'_>) -> Vec<Value> {
    match *happened {
        AgentEvent::ToolStarting { call, .. } => {
            let arguments = FlatCall::of(call).arguments;
            vec![event("tool.called", json!({"tool": call.name, "arguments": arguments}))]
        }
        AgentEvent::Stepped(message) => message.tool_results().map(tool_result).collect(),
        AgentEvent::Answered(message) => vec![
            event("assistant.finished", json!({"text": message.text()})),
            event("session.finished", json!({})),
        ],
        AgentEvent::Nested { subagent, event } => {
            let mut events = harness_events(event);
            events.iter_mut().for_each(|event| event["payload"]["subagent"] = subagent.into());
            events
        }
        _ => {
            let mut payload = json!(happened);
            let kind = payload.as_object_mut().and_then(|fields| fields.remove("type"));
            vec![json!({"type": kind, "payload": payload})]
        }
    }
}

/// The loop has no event for the start of a turn, which is a request that ends with the user.
pub(crate) fn opening_events(request: &[Message]) -> Vec<Value> {
    let Some(last) = request.last().filter(|message| message.role == Role::User) else {
        return Vec::new();
    };
    vec![event("session.started", json!({})), event("user.message", json!({"text": last.text()}))]
}

fn tool_result(ToolResult { name, content, is_error, .. }: &ToolResult) -> Value {
    let result = match is_error {
        true => json!({"tool_name": name, "status": "error", "output": {}, "error": content}),
        false => {
            json!({"tool_name": name, "status": "ok", "output": {"text": content}, "error": null})
        }
    };
    event("tool.result", json!({"tool": name, "result": result}))
}

fn event(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}
