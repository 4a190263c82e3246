//! OTLP in JSON, and the looser span lists that SDKs and collectors write.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use runlines_core::text::excerpt;
use serde_json::{Map, Value};

use super::raw::times;
use super::{RawSpan, protobuf};
use crate::ImportError;
use crate::json::{count, first, items, text};

pub const MAX_OTLP_BYTES: usize = 64 << 20;

/// The keys of a request's resources, and those of their scopes.
pub(crate) const GROUPS: &[&str] = &[
    "resourceSpans",
    "resource_spans",
    "batches",
    "scopeSpans",
    "scope_spans",
    "instrumentationLibrarySpans",
];
const RESOURCES: &[&str] = GROUPS.split_at(3).0;
const SCOPES: &[&str] = GROUPS.split_at(3).1;
const STARTS: &[&str] = &["startTimeUnixNano", "start_time_unix_nano", "start_time"];
const ENDS: &[&str] = &["endTimeUnixNano", "end_time_unix_nano", "end_time"];
const DROPPED: &[&str] = &[
    "droppedAttributesCount",
    "dropped_attributes_count",
    "droppedEventsCount",
    "dropped_events_count",
];

/// The spans of an OTLP/HTTP request to `/v1/traces`. The caller inflates a compressed body.
pub fn otlp_spans(body: &[u8], content_type: &str) -> Result<Vec<RawSpan>, ImportError> {
    if body.len() > MAX_OTLP_BYTES {
        return Err(ImportError::TooLarge { limit: MAX_OTLP_BYTES });
    }
    let media_type = content_type.split(';').next().unwrap_or_default();
    let spans = match media_type.trim().to_ascii_lowercase().as_str() {
        "application/x-protobuf" => protobuf::spans(body).map_err(|error| error.to_string()),
        "application/json" => serde_json::from_slice(body)
            .map(|request| request_spans(&Value::Object(request)).unwrap_or_default())
            .map_err(|error| error.to_string()),
        _ => return Err(ImportError::ContentType(excerpt(content_type, 80))),
    };
    spans.map_err(ImportError::NotOtlp)
}

pub(super) fn request_spans(request: &Value) -> Option<Vec<RawSpan>> {
    let resources = first(request, RESOURCES).as_array()?.iter();
    let scopes = resources.flat_map(|resource| items(first(resource, SCOPES)));
    Some(scopes.flat_map(|scope| items(&scope["spans"])).map(span).collect())
}

pub(super) fn is_span(record: &Value) -> bool {
    record["name"].is_string() && !first(record, STARTS).is_null()
}

pub(crate) fn span(record: &Value) -> RawSpan {
    let ids = record.get("context").unwrap_or(record);
    let mut span = RawSpan {
        trace_id: id(first(ids, &["traceId", "trace_id"])),
        id: id(first(ids, &["spanId", "span_id"])),
        parent_id: id(first(record, &["parentSpanId", "parent_span_id", "parent_id"])),
        name: text(&record["name"]),
        times: times(first(record, STARTS), first(record, ENDS)),
        attributes: attributes(&record["attributes"]),
        is_clipped: DROPPED.iter().any(|key| count(&record[key]) > Some(0)),
        ..RawSpan::default()
    };
    for event in items(first(record, &["events", "span_events"])) {
        let name = text(first(event, &["name", "event_name"]));
        span.add_event(&name, attributes(&event["attributes"]));
    }
    let code = first(&record["status"], &["code", "status_code"]);
    if code == 2 || text(code).ends_with("ERROR") {
        span.fail(first(&record["status"], &["message", "description"]));
    }
    span
}

/// OTLP asks for hex, but generic protobuf printers write base64.
fn id(value: &Value) -> String {
    let id = text(value);
    match STANDARD.decode(&id) {
        Ok(bytes) if id.ends_with('=') => hex(&bytes),
        _ => id.trim_start_matches("0x").to_ascii_lowercase(),
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// From an object, or from a list of `{key, value}`.
pub(super) fn attributes(value: &Value) -> Map<String, Value> {
    let entry = |pair: &Value| (text(&pair["key"]), any_value(&pair["value"]));
    value.as_object().cloned().unwrap_or_else(|| items(value).iter().map(entry).collect())
}

fn any_value(value: &Value) -> Value {
    let Some(typed) = value.as_object() else { return value.clone() };
    let Some((kind, inner)) = typed.iter().next() else { return Value::Null };
    match kind.as_str() {
        "intValue" | "int_value" => count(inner).map_or_else(|| inner.clone(), Value::from),
        "arrayValue" | "array_value" => items(&inner["values"]).iter().map(any_value).collect(),
        "kvlistValue" | "kvlist_value" => attributes(&inner["values"]).into(),
        _ => inner.clone(),
    }
}
