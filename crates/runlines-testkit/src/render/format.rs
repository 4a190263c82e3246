use serde_json::Value;

use super::{chat, converse, gemini, messages, ollama, responses};
use crate::answer::Said;
use crate::{Api, Seen};

const JSON: &str = "application/json";
const FRAMES: &str = "application/vnd.amazon.eventstream";
const EVENTS: &str = "text/event-stream";

/// The content type and the body.
pub(crate) fn render(said: &Said, seen: &Seen) -> (&'static str, Vec<u8>) {
    let Some(api) = seen.api else {
        let (content_type, text) = render_other(said, seen);
        return (content_type, text.into());
    };
    let whole = match api {
        Api::Chat => chat::whole(said, seen),
        Api::Responses => responses::whole(said, seen),
        Api::Messages => messages::whole(said, seen),
        Api::Converse => converse::whole(said, seen),
    };
    if seen.body["stream"] != true && !seen.path.ends_with("-stream") {
        return (JSON, whole.to_string().into());
    }
    let stream = match api {
        Api::Chat => chat::stream(&whole, seen),
        Api::Responses => named_events(responses::events(&whole)),
        Api::Messages if seen.path.ends_with("-stream") => {
            return (FRAMES, converse::chunks(&messages::events(&whole)));
        }
        Api::Messages => named_events(messages::events(&whole)),
        Api::Converse => return (FRAMES, converse::stream(&whole)),
    };
    (EVENTS, stream.into())
}

fn render_other(said: &Said, seen: &Seen) -> (&'static str, String) {
    if seen.path.contains(":streamGenerateContent") {
        let events = gemini::events(said, seen, true);
        return (EVENTS, events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect());
    }
    if seen.path.contains(":generateContent") {
        return (JSON, gemini::events(said, seen, false)[0].to_string());
    }
    if seen.path == "/api/chat" && !seen.model.is_empty() {
        let streams = seen.body["stream"] != false;
        return (
            if streams { "application/x-ndjson" } else { JSON },
            ollama::lines(said, seen, streams),
        );
    }
    let text = said.text.clone().unwrap_or_default();
    (if text.starts_with(['{', '[']) { JSON } else { "text/plain; charset=utf-8" }, text)
}

fn named_events(events: Vec<Value>) -> String {
    let line = |e: &Value| format!("event: {}\ndata: {e}\n\n", e["type"].as_str().unwrap_or(""));
    events.iter().map(line).collect()
}
