use serde_json::Value;

use super::{chat, messages, responses};
use crate::answer::Said;
use crate::{Api, Seen};

/// The content type and the body.
pub(crate) fn render(said: &Said, seen: &Seen) -> (&'static str, String) {
    let Some(api) = seen.api else {
        let text = said.text.clone().unwrap_or_default();
        let is_json = text.starts_with(['{', '[']);
        return (if is_json { "application/json" } else { "text/plain; charset=utf-8" }, text);
    };
    let whole = match api {
        Api::Chat => chat::whole(said, seen),
        Api::Responses => responses::whole(said, seen),
        Api::Messages => messages::whole(said, seen),
    };
    if seen.body["stream"] != true {
        return ("application/json", whole.to_string());
    }
    let stream = match api {
        Api::Chat => chat::stream(&whole, seen),
        Api::Responses => named_events(responses::events(&whole)),
        Api::Messages => named_events(messages::events(&whole)),
    };
    ("text/event-stream", stream)
}

fn named_events(events: Vec<Value>) -> String {
    let line = |e: &Value| format!("event: {}\ndata: {e}\n\n", e["type"].as_str().unwrap_or(""));
    events.iter().map(line).collect()
}

/// A string in the pieces that a stream sends.
pub(super) fn pieces(text: &Value) -> impl Iterator<Item = &str> {
    text.as_str().unwrap_or_default().split_inclusive([' ', ':'])
}

pub(super) fn arguments_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// Unique in a conversation, and the same whenever that conversation is replayed.
pub(super) fn call_id(seen: &Seen, position: usize) -> String {
    format!("call_{}_{position}", seen.messages().len())
}
