use serde_json::{Value, json};

use super::pieces::{arguments_text, call_id, pieces};
use crate::Seen;
use crate::answer::Said;
use crate::seen::items;

pub(super) fn whole(said: &Said, seen: &Seen) -> Value {
    let text = said.text.iter().map(|text| json!({"type": "text", "text": text}));
    let calls = said.calls.iter().enumerate().map(|(position, (name, input))| {
        json!({"type": "tool_use", "id": call_id(seen, position), "name": name, "input": input})
    });
    let stop_reason = match (said.cut_off, said.calls.is_empty()) {
        (true, _) => "max_tokens",
        (false, true) => "end_turn",
        (false, false) => "tool_use",
    };
    json!({
        "id": format!("msg_{}", seen.index),
        "type": "message",
        "role": "assistant",
        "model": seen.model,
        "content": text.chain(calls).collect::<Value>(),
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": said.input_tokens, "output_tokens": said.output_tokens},
    })
}

pub(super) fn events(whole: &Value) -> Vec<Value> {
    let mut start = whole.clone();
    start["content"] = json!([]);
    start["stop_reason"] = Value::Null;
    start["usage"]["output_tokens"] = 0.into();
    let mut events =
        vec![json!({"type": "message_start", "message": start}), json!({"type": "ping"})];
    for (index, block) in items(&whole["content"]).iter().enumerate() {
        let mut empty = block.clone();
        let (kind, key, text) = if block["type"] == "text" {
            ("text_delta", "text", std::mem::replace(&mut empty["text"], json!("")))
        } else {
            empty["input"] = json!({});
            ("input_json_delta", "partial_json", arguments_text(&block["input"]).into())
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        events.extend(pieces(&text).map(|piece| {
            json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}})
        }));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": null},
        "usage": {"output_tokens": whole["usage"]["output_tokens"]},
    }));
    events.push(json!({"type": "message_stop"}));
    events
}
