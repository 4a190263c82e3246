use serde_json::{Value, json};

use super::pieces::{arguments_text, call_id, pieces};
use crate::Seen;
use crate::answer::Said;
use crate::seen::items;

pub(super) fn whole(said: &Said, seen: &Seen) -> Value {
    let status = if said.cut_off { "incomplete" } else { "completed" };
    let text = said.text.iter().map(|text| {
        json!({
            "type": "message", "id": format!("msg_{}", seen.index), "role": "assistant",
            "status": status, "content": [output_text(text)],
        })
    });
    let calls = said.calls.iter().enumerate().map(|(position, (name, arguments))| {
        json!({
            "type": "function_call", "id": format!("fc_{}_{position}", seen.index),
            "call_id": call_id(seen, position), "name": name,
            "arguments": arguments_text(arguments), "status": status,
        })
    });
    json!({
        "id": format!("resp_{}", seen.index),
        "object": "response",
        "created_at": 1,
        "model": seen.model,
        "status": status,
        "error": null,
        "incomplete_details": said.cut_off.then(|| json!({"reason": "max_output_tokens"})),
        "output": text.chain(calls).collect::<Value>(),
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": said.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": said.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": said.input_tokens.saturating_add(said.output_tokens),
        },
    })
}

fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

pub(super) fn events(whole: &Value) -> Vec<Value> {
    let mut start = whole.clone();
    start["status"] = "in_progress".into();
    start["output"] = json!([]);
    start["usage"] = Value::Null;
    let mut events = vec![json!({"type": "response.created", "response": start})];
    for (index, item) in items(&whole["output"]).iter().enumerate() {
        let mut steps = if item["type"] == "message" { text_steps(item) } else { call_steps(item) };
        steps.push(json!({"type": "response.output_item.done", "item": item}));
        for mut step in steps {
            step["output_index"] = index.into();
            step["item_id"] = item["id"].clone();
            events.push(step);
        }
    }
    let last = format!("response.{}", whole["status"].as_str().unwrap_or_default());
    events.push(json!({"type": last, "response": whole}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    events
}

fn added(item: &Value, key: &str, empty: Value) -> Value {
    let mut item = item.clone();
    item[key] = empty;
    json!({"type": "response.output_item.added", "item": item})
}

fn text_steps(item: &Value) -> Vec<Value> {
    let part = &item["content"][0];
    let step = |kind: &str, key: &str, value: Value| json!({"type": format!("response.{kind}"), "content_index": 0, key: value, "logprobs": []});
    let mut steps = vec![
        added(item, "content", json!([])),
        step("content_part.added", "part", output_text("")),
    ];
    steps.extend(
        pieces(&part["text"]).map(|piece| step("output_text.delta", "delta", piece.into())),
    );
    steps.push(step("output_text.done", "text", part["text"].clone()));
    steps.push(step("content_part.done", "part", part.clone()));
    steps
}

fn call_steps(item: &Value) -> Vec<Value> {
    let mut steps = vec![added(item, "arguments", json!(""))];
    let delta = |piece| json!({"type": "response.function_call_arguments.delta", "delta": piece});
    steps.extend(pieces(&item["arguments"]).map(delta));
    steps.push(json!({
        "type": "response.function_call_arguments.done",
        "name": item["name"], "arguments": item["arguments"],
    }));
    steps
}
