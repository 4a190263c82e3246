use serde_json::{Value, json};

use super::pieces::pieces;
use crate::Seen;
use crate::answer::Said;

/// The reply as one event, or with `streams` as several.
pub(super) fn events(said: &Said, seen: &Seen, streams: bool) -> Vec<Value> {
    let event = |parts: Vec<Value>| {
        let candidate = json!({"content": {"role": "model", "parts": parts}, "index": 0});
        json!({"candidates": [candidate], "modelVersion": seen.model, "responseId": seen.index.to_string()})
    };
    let text = json!(said.text);
    let mut texts: Vec<_> =
        if streams { pieces(&text).collect() } else { Vec::from_iter(text.as_str()) };
    let last_text = texts.pop().map(|text| json!({"text": text}));
    let calls =
        said.calls.iter().map(|(name, args)| json!({"functionCall": {"name": name, "args": args}}));
    let mut last = event(last_text.into_iter().chain(calls).collect());
    last["candidates"][0]["finishReason"] = if said.cut_off { "MAX_TOKENS" } else { "STOP" }.into();
    last["usageMetadata"] = json!({
        "promptTokenCount": said.input_tokens,
        "candidatesTokenCount": said.output_tokens,
        "totalTokenCount": said.input_tokens.saturating_add(said.output_tokens),
    });
    texts.iter().map(|text| event(vec![json!({"text": text})])).chain([last]).collect()
}
