use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::json::{count, first, some_text, text, unquoted};

/// A span as it was sent, before its attributes are understood.
#[derive(Clone, Debug, Default, PartialEq)]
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
            _ if name.starts_with("gen_ai.") || name == "exception" => {
                return self.attributes.extend(fields);
            }
            _ => return,
        };
        let fields = Value::Object(fields);
        let body = unquoted(first(&fields, &["content", "message"]));
        let message = match body.get("content").or(body.get("tool_calls")) {
            Some(_) => {
                json!({"role": role, "content": body["content"], "tool_calls": body["tool_calls"]})
            }
            None => json!({
                "role": role,
                "content": body,
                "id": fields["id"],
                "tool_calls": unquoted(&fields["tool_calls"]),
            }),
        };
        if let Value::Array(messages) = self.attributes.entry(list).or_insert(json!([])) {
            messages.push(message);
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
