use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::kinds::could_be_evidence;
use crate::json::{count, first, has_text, some_text, text, unquoted};

/// Events whose fields mean what the span's own attributes of those names do.
const ATTRIBUTE_EVENTS: &[&str] = &[
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
    "gen_ai.evaluation.result",
    "exception",
];

/// A span as it was sent, before its attributes are understood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RawSpan {
    /// For OTLP, in lower-case hex, as in a `traceparent` header.
    pub trace_id: String,
    pub(super) id: String,
    pub(super) parent_id: String,
    pub(super) name: String,
    /// Start and end, in nanoseconds since 1970.
    pub(super) times: Option<[u64; 2]>,
    pub(super) attributes: Map<String, Value>,
    pub(super) error: Option<String>,
    /// The name of an event that is not known, and that could contain words, calls or usage.
    pub(super) unread_event: Option<String>,
    /// Whether the SDK left out attributes or events, because the span had too many.
    pub(super) is_clipped: bool,
}

impl RawSpan {
    /// The first of `keys` that is set, or null.
    pub(super) fn attribute(&self, keys: &[&str]) -> &Value {
        let mut values = keys.iter().filter_map(|key| self.attributes.get(*key));
        values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    pub(super) fn start(&self) -> u64 {
        self.times.map_or(0, |[start, _]| start)
    }

    pub(super) fn end(&self) -> u64 {
        self.times.map_or(0, |[_, end]| end)
    }

    pub(super) fn duration_ms(&self) -> Option<f64> {
        self.times.map(|[start, end]| end.saturating_sub(start) as f64 / 1e6)
    }

    pub(super) fn fail(&mut self, message: &Value) {
        let kind = self.attribute(&["exception.message", "error.type"]);
        self.error = some_text(message).or_else(|| some_text(kind)).or(Some("error".into()));
    }

    /// Moves what an event says to where newer conventions put it: the span's attributes.
    pub(super) fn add_event(&mut self, name: &str, fields: Map<String, Value>) {
        let role = name.strip_prefix("gen_ai.").and_then(|name| name.strip_suffix(".message"));
        let (list, role) = match (name, role) {
            ("gen_ai.choice", _) => ("gen_ai.output.messages", "assistant"),
            (_, Some(role)) => ("gen_ai.input.messages", role),
            _ if ATTRIBUTE_EVENTS.contains(&name) => return self.attributes.extend(fields),
            _ => return self.add_unknown_event(name, fields),
        };
        let fields = Value::Object(fields);
        let body = unquoted(first(&fields, &["content", "message"]));
        let mut message = match body.get("content").or(body.get("tool_calls")) {
            Some(_) => body.into_owned(),
            None => {
                json!({"content": body, "id": fields["id"], "tool_calls": fields["tool_calls"]})
            }
        };
        message["role"] = role.into();
        if !fields["finish_reason"].is_null() {
            message["finish_reason"] = fields["finish_reason"].clone();
        }
        if let Value::Array(messages) = self.attributes.entry(list).or_insert(json!([])) {
            messages.push(message);
        }
    }

    fn add_unknown_event(&mut self, name: &str, fields: Map<String, Value>) {
        let is_telling = |(key, value): (&String, &Value)| {
            // A line of a log has a `message` too, but as plain text.
            let is_body = ["content", "text", "delta", "finish_reason"].contains(&key.as_str())
                || (key == "message" && !unquoted(value).is_string());
            could_be_evidence(key, value)
                || (has_text(value) && (is_body || could_be_evidence(name, value)))
        };
        if fields.iter().any(is_telling) {
            self.unread_event = Some(name.to_owned());
        }
        if name.starts_with("gen_ai.") {
            self.attributes.extend(fields);
        }
    }
}

/// Whether there are spans, and each has its parent among them or else is a child of `root`.
pub fn hang_from(spans: &[RawSpan], root: &str) -> bool {
    let ids: HashSet<&str> = spans.iter().map(|span| span.id.as_str()).chain([root]).collect();
    !spans.is_empty() && spans.iter().all(|span| ids.contains(span.parent_id.as_str()))
}

/// From nanoseconds or RFC 3339 times. A time with no zone is in UTC.
pub(super) fn times(start: &Value, end: &Value) -> Option<[u64; 2]> {
    let nanoseconds = |time: &Value| {
        count(time).or_else(|| {
            let time = text(time);
            let time: jiff::Timestamp = time.parse().or_else(|_| (time + "Z").parse()).ok()?;
            time.as_nanosecond().try_into().ok()
        })
    };
    Some([nanoseconds(start)?, nanoseconds(end)?]).filter(|&[_, end]| end > 0)
}
