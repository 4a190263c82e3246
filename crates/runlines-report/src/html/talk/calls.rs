//! A trial's model calls. What a request repeats from its role's last one is only referred to, so
//! a page grows with what is said, not with its square.

use std::collections::BTreeMap;

use runlines_core::Part;
use runlines_engine::event::{Entry, Event, ModelCall, Party, rebuild_requests};
use runlines_engine::trial::TrialRecord;
use serde_json::{Map, Value, json};

use super::turns::{cut, readable};

/// Where each wire format keeps its messages.
const MESSAGE_KEYS: [&str; 3] = ["messages", "input", "contents"];

#[derive(Default)]
struct Request {
    number: usize,
    settings: Map<String, Value>,
    messages: Vec<Value>,
}

/// Each call has the `turn` that it was made for, or none if it came before or after the talk.
pub(super) fn calls(history: &[Entry], record: &TrialRecord) -> Vec<Value> {
    let made = history.iter().filter(|entry| matches!(entry.event, Event::Called(_)));
    let mut latest = BTreeMap::<Party, Request>::new();
    let numbered = rebuild_requests(history).into_iter().zip(made).zip(1..);
    let shown = numbered.map(|(((call, body), entry), number)| {
        let said = &record.exchanges;
        let turn = match call.party {
            _ if entry.at < record.started_at => 0,
            Party::Tester => said.partition_point(|turn| turn.said_at < entry.at) + 1,
            Party::Grader => 0,
            _ => said.partition_point(|turn| turn.said_at <= entry.at),
        };
        let request = Request::read(number, body);
        let earlier = latest.entry(call.party).or_default();
        let shown = json!({
            "number": number,
            "turn": if turn <= said.len() { turn } else { 0 },
            "role": call.party,
            "model": request.settings.get("model"),
            "ms": call.latency_ms,
            "usage": call.reply.as_ref().and_then(|reply| reply.usage),
            "cost_usd": call.reply.as_ref().and_then(|reply| reply.cost_usd),
            "replayed": call.replayed,
            "request": request.beyond(earlier),
            "reply": reply(call),
        });
        *earlier = request;
        shown
    });
    shown.collect()
}

impl Request {
    fn read(number: usize, body: String) -> Self {
        let Ok(mut settings) = serde_json::from_str::<Map<String, Value>>(&body) else {
            return Self { number, messages: vec![body.into()], ..Self::default() };
        };
        let messages = match MESSAGE_KEYS.iter().find_map(|key| settings.shift_remove(*key)) {
            Some(Value::Array(messages)) => messages,
            other => Vec::from_iter(other),
        };
        Self { number, settings, messages }
    }

    fn beyond(&self, earlier: &Self) -> Value {
        let repeated =
            self.messages.iter().zip(&earlier.messages).take_while(|(a, b)| a == b).count();
        json!({
            "earlier": earlier.number,
            "settings": (self.settings != earlier.settings).then(|| readable(&json!(self.settings))),
            "repeated": repeated,
            "messages": Vec::from_iter(self.messages[repeated..].iter().map(message)),
        })
    }
}

fn message(sent: &Value) -> Value {
    let is_plain =
        sent.as_object().is_some_and(|keys| keys.len() == 2) && sent["content"].is_string();
    let text =
        if is_plain { cut(sent["content"].as_str().unwrap_or_default()) } else { readable(sent) };
    json!({"role": sent["role"].as_str().unwrap_or("input"), "text": text})
}

fn reply(call: &ModelCall) -> Vec<Value> {
    let shown = |role: &str, text: &str| json!({"role": role, "text": readable(&text.into())});
    let Some(reply) = &call.reply else {
        return Vec::from_iter(call.raw.iter().map(|raw| shown("body", &raw.body)));
    };
    let parts = reply.message.parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(shown("assistant", text)),
        Part::Reasoning(text) => Some(shown("reasoning", text)),
        Part::ToolCall(call) => Some(shown(&format!("calls {}", call.name), &call.arguments)),
        _ => None,
    });
    parts.collect()
}
