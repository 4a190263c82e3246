//! Events as the frames of `/ws/events`, under PyHarness's names where it had them.

use runlines_harness::{ChatEvent, Happening, TurnStatus};
use runlines_plugins::Notice;
use serde_json::{Value, json};

pub(super) fn frame(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

pub(super) fn of_event(event: &ChatEvent) -> Vec<Value> {
    let chunk = |text: &str, is_finished: bool| {
        let data = json!({"content": text, "is_finished": is_finished, "tool_calls": []});
        frame("llm_stream_chunk", data)
    };
    let mut frames = match &event.what {
        Happening::UserMessage { text } => vec![frame("user.message", json!({"text": text}))],
        Happening::Text { text } => vec![chunk(text, false)],
        Happening::ToolCalled { call_id, tool, arguments } => {
            let data = json!({"call_id": call_id, "tool": tool, "arguments": arguments});
            vec![frame("tool.called", data)]
        }
        Happening::ToolResult { call_id, tool, is_error, content } => {
            let (status, output, error) = match is_error {
                true => ("error", json!({}), Some(content)),
                false => ("ok", json!({"text": content}), None),
            };
            let result =
                json!({"tool_name": tool, "status": status, "output": output, "error": error});
            vec![frame("tool.result", json!({"call_id": call_id, "tool": tool, "result": result}))]
        }
        Happening::TurnEnded(report) => {
            let mut frames = match (report.status, &report.error) {
                (TurnStatus::Answered, _) => {
                    vec![
                        chunk("", true),
                        frame(
                            "assistant.finished",
                            json!({"text": report.answer, "cut": report.cut}),
                        ),
                    ]
                }
                (_, Some(why)) => vec![frame("error", json!({"message": why}))],
                (_, None) => Vec::new(),
            };
            // Without the answer: a stalled client's inbox keeps this frame for each chat.
            let end =
                json!({"status": report.status, "error": report.error, "spend": report.spend});
            frames.push(frame("session_end", end));
            frames
        }
        other => vec![retagged("", json!(other))],
    };
    for data in frames.iter_mut().map(|frame| &mut frame["data"]) {
        data["session_id"] = event.chat_id.as_str().into();
        data["internal"] = event.subagent.is_some().into();
        if let Some(subagent) = &event.subagent {
            data["subagent"] = subagent.as_str().into();
        }
    }
    frames
}

pub(super) fn of_notice(notice: &Notice) -> Value {
    retagged("plugin_", json!(notice))
}

/// From `{type, ...rest}` to `{type, data: rest}`.
fn retagged(prefix: &str, mut data: Value) -> Value {
    let kind = data.as_object_mut().and_then(|fields| fields.shift_remove("type"));
    frame(&format!("{prefix}{}", kind.as_ref().and_then(Value::as_str).unwrap_or_default()), data)
}
