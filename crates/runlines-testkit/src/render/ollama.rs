use serde_json::{Value, json};

use super::pieces::pieces;
use crate::Seen;
use crate::answer::Said;

/// The reply as one line, or with `streams` as several.
pub(super) fn lines(said: &Said, seen: &Seen, streams: bool) -> String {
    let line = |text: &str| {
        let message = json!({"role": "assistant", "content": text});
        json!({"model": seen.model, "created_at": "2026-01-01T00:00:00Z", "message": message, "done": false})
    };
    let text = json!(said.text.as_deref().unwrap_or_default());
    let mut lines: Vec<_> = pieces(&text).filter(|_| streams).map(line).collect();
    let mut last = line(text.as_str().filter(|_| !streams).unwrap_or_default());
    if !said.calls.is_empty() {
        let call = |(name, arguments): &(String, Value)| json!({"function": {"name": name, "arguments": arguments}});
        last["message"]["tool_calls"] = said.calls.iter().map(call).collect();
    }
    last["done"] = true.into();
    last["done_reason"] = if said.cut_off { "length" } else { "stop" }.into();
    last["prompt_eval_count"] = said.input_tokens.into();
    last["eval_count"] = said.output_tokens.into();
    lines.push(last);
    lines.iter().map(|line| format!("{line}\n")).collect()
}
