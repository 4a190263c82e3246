//! The fields of OTLP's trace messages that runlines reads. A decoder skips all others.

use prost::{DecodeError, Message, Oneof};
use serde_json::{Map, Value};

use super::RawSpan;
use super::otlp::hex;

const STATUS_ERROR: i32 = 2;

pub(super) fn spans(body: &[u8]) -> Result<Vec<RawSpan>, DecodeError> {
    let resources = Request::decode(body)?.resources.into_iter();
    let scopes = resources.flat_map(|resource| resource.scopes);
    Ok(scopes.flat_map(|scope| scope.spans).map(raw).collect())
}

fn raw(sent: Span) -> RawSpan {
    let mut span = RawSpan {
        trace_id: hex(&sent.trace_id),
        id: hex(&sent.id),
        parent_id: hex(&sent.parent_id),
        name: sent.name,
        times: (sent.end > 0).then_some([sent.start, sent.end]),
        attributes: attributes(sent.attributes),
        is_clipped: sent.dropped_attributes > 0 || sent.dropped_events > 0,
        ..RawSpan::default()
    };
    for event in sent.events {
        span.add_event(&event.name, attributes(event.attributes));
    }
    if let Some(status) = sent.status.filter(|status| status.code == STATUS_ERROR) {
        span.fail(&status.message.into());
    }
    span
}

fn attributes(pairs: Vec<KeyValue>) -> Map<String, Value> {
    pairs.into_iter().map(|pair| (pair.key, pair.value.map(json).unwrap_or_default())).collect()
}

fn json(value: AnyValue) -> Value {
    match value.kind {
        None => Value::Null,
        Some(Kind::Text(text)) => text.into(),
        Some(Kind::Flag(flag)) => flag.into(),
        Some(Kind::Integer(number)) => number.into(),
        Some(Kind::Float(number)) => number.into(),
        Some(Kind::List(list)) => list.values.into_iter().map(json).collect(),
        Some(Kind::Pairs(pairs)) => attributes(pairs.values).into(),
    }
}

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<ScopeSpans>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Message)]
struct Span {
    #[prost(bytes = "vec", tag = "1")]
    trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    parent_id: Vec<u8>,
    #[prost(string, tag = "5")]
    name: String,
    #[prost(fixed64, tag = "7")]
    start: u64,
    #[prost(fixed64, tag = "8")]
    end: u64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(uint32, tag = "10")]
    dropped_attributes: u32,
    #[prost(message, repeated, tag = "11")]
    events: Vec<Event>,
    #[prost(uint32, tag = "12")]
    dropped_events: u32,
    #[prost(message, optional, tag = "15")]
    status: Option<Status>,
}

#[derive(Message)]
struct Event {
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "3")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, optional, tag = "2")]
    value: Option<AnyValue>,
}

#[derive(Message)]
struct AnyValue {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6")]
    kind: Option<Kind>,
}

#[derive(Oneof)]
enum Kind {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(bool, tag = "2")]
    Flag(bool),
    #[prost(int64, tag = "3")]
    Integer(i64),
    #[prost(double, tag = "4")]
    Float(f64),
    #[prost(message, tag = "5")]
    List(List),
    #[prost(message, tag = "6")]
    Pairs(Pairs),
}

#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    values: Vec<AnyValue>,
}

#[derive(Message)]
struct Pairs {
    #[prost(message, repeated, tag = "1")]
    values: Vec<KeyValue>,
}
