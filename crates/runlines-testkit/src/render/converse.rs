use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::pieces::{arguments_text, call_id, pieces};
use crate::Seen;
use crate::answer::Said;
use crate::seen::items;

pub(super) fn whole(said: &Said, seen: &Seen) -> Value {
    let text = said.text.iter().map(|text| json!({"text": text}));
    let calls = said.calls.iter().enumerate().map(|(position, (name, input))| {
        json!({"toolUse": {"toolUseId": call_id(seen, position), "name": name, "input": input}})
    });
    let stop_reason = match (said.cut_off, said.calls.is_empty()) {
        (true, _) => "max_tokens",
        (false, true) => "end_turn",
        (false, false) => "tool_use",
    };
    let (input, output) = (said.input_tokens, said.output_tokens);
    json!({
        "output": {"message": {"role": "assistant", "content": text.chain(calls).collect::<Value>()}},
        "stopReason": stop_reason,
        "usage": {"inputTokens": input, "outputTokens": output, "totalTokens": input.saturating_add(output)},
        "metrics": {"latencyMs": 1},
    })
}

pub(super) fn stream(whole: &Value) -> Vec<u8> {
    let mut events = vec![("messageStart", json!({"role": "assistant"}))];
    for (index, block) in items(&whole["output"]["message"]["content"]).iter().enumerate() {
        let delta =
            |delta| ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}));
        events.extend(pieces(&block["text"]).map(|piece| delta(json!({"text": piece}))));
        if let Some(call) = block.get("toolUse") {
            let start = json!({"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}});
            events.push(("contentBlockStart", json!({"contentBlockIndex": index, "start": start})));
            let input = arguments_text(&call["input"]).into();
            events.extend(pieces(&input).map(|piece| delta(json!({"toolUse": {"input": piece}}))));
        }
        events.push(("contentBlockStop", json!({"contentBlockIndex": index})));
    }
    events.push(("messageStop", json!({"stopReason": whole["stopReason"]})));
    events.push(("metadata", json!({"usage": whole["usage"], "metrics": whole["metrics"]})));
    events.iter().flat_map(|(name, payload)| aws_frame("event", name, payload)).collect()
}

/// InvokeModel's stream, which wraps the events of the model's own format.
pub(super) fn chunks(events: &[Value]) -> Vec<u8> {
    let wrapped = events.iter().map(|e| json!({"bytes": BASE64_STANDARD.encode(e.to_string())}));
    wrapped.flat_map(|payload| aws_frame("event", "chunk", &payload)).collect()
}

/// One frame of AWS's binary event stream. `kind` is `event` or `exception`.
pub fn aws_frame(kind: &str, name: &str, payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let (mut headers, payload) = (Vec::new(), payload.to_string());
    let key = format!(":{kind}-type");
    for (key, value) in
        [(&*key, name), (":content-type", "application/json"), (":message-type", kind)]
    {
        let length = (value.len() as u16).to_be_bytes();
        headers.extend(
            [&[key.len() as u8], key.as_bytes(), &[STRING], &length, value.as_bytes()].concat(),
        );
    }
    let lengths = [headers.len() + payload.len() + 16, headers.len()];
    let mut frame = lengths.map(|length| (length as u32).to_be_bytes()).concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(headers.into_iter().chain(payload.bytes()));
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}
