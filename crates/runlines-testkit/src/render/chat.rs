use serde_json::{Value, json};

use super::pieces::{arguments_text, call_id, pieces};
use crate::Seen;
use crate::answer::Said;
use crate::seen::items;

pub(super) fn whole(said: &Said, seen: &Seen) -> Value {
    let mut message = json!({"role": "assistant", "content": said.text});
    let mut finish = "stop";
    if !said.calls.is_empty() {
        finish = "tool_calls";
        let calls = said.calls.iter().enumerate().map(|(position, (name, arguments))| {
            let function = json!({"name": name, "arguments": arguments_text(arguments)});
            json!({"id": call_id(seen, position), "type": "function", "function": function})
        });
        message["tool_calls"] = calls.collect();
    }
    let finish = if said.cut_off { "length" } else { finish };
    json!({
        "id": format!("chatcmpl-{}", seen.index),
        "object": "chat.completion",
        "created": 1,
        "model": seen.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": said.input_tokens,
            "completion_tokens": said.output_tokens,
            "total_tokens": said.input_tokens.saturating_add(said.output_tokens),
        },
    })
}

pub(super) fn stream(whole: &Value, seen: &Seen) -> String {
    let choice = &whole["choices"][0];
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(pieces(&choice["message"]["content"]).map(|piece| json!({"content": piece})));
    for (index, call) in items(&choice["message"]["tool_calls"]).iter().enumerate() {
        let mut first = call.clone();
        first["index"] = index.into();
        first["function"]["arguments"] = "".into();
        let rest = pieces(&call["function"]["arguments"])
            .map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        deltas.extend([first].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
    }
    let chunk = |choices: Value, usage: &Value| {
        let chunk = json!({
            "id": whole["id"], "object": "chat.completion.chunk", "created": 1,
            "model": seen.model, "choices": choices, "usage": usage,
        });
        format!("data: {chunk}\n\n")
    };
    let step = |delta: Value, finish: &Value| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), &Value::Null)
    };
    let mut stream: String = deltas.into_iter().map(|delta| step(delta, &Value::Null)).collect();
    stream += &step(json!({}), &choice["finish_reason"]);
    if seen.body["stream_options"]["include_usage"] == true {
        stream += &chunk(json!([]), &whole["usage"]);
    }
    stream + "data: [DONE]\n\n"
}
