//! Exports of tracing tools. Langfuse's and LangSmith's fields get OpenInference's names.

use serde_json::{Map, Value, json};

use super::raw::times;
use super::{RawSpan, otlp};
use crate::json::{amount, count, fields, first, items, some_text, text, unquoted};

/// The spans in a record, or `None` if it is no export of spans.
pub(crate) fn exported(record: &Value) -> Option<Vec<RawSpan>> {
    let trace = record.get("trace").unwrap_or(record);
    if let Some(observations) = [record, trace].iter().find_map(|it| it["observations"].as_array())
    {
        return Some(langfuse_trace(trace, observations));
    }
    if record["traceID"].is_string() {
        Some(items(&record["spans"]).iter().map(jaeger_span).collect())
    } else if record["run_type"].is_string() {
        Some(langsmith_runs(record))
    } else if record["traceId"].is_string() && record["startTime"].is_string() {
        Some(vec![langfuse_observation(record)])
    } else if otlp::is_span(record) {
        Some(vec![otlp::span(record)])
    } else {
        otlp::request_spans(trace)
    }
}

/// An item of a list named `spans`, unless it is AgentCI's.
pub(crate) fn listed(item: &Value) -> Option<RawSpan> {
    match item["spanID"].is_string() {
        true => Some(jaeger_span(item)),
        false => otlp::is_span(item).then(|| otlp::span(item)),
    }
}

/// An item of a Langfuse trace's `observations`, which may be only an id.
pub(crate) fn observation(item: &Value) -> Option<RawSpan> {
    let mut span = langfuse_observation(Some(item).filter(|item| item.is_object())?);
    if span.parent_id.is_empty() {
        span.parent_id = format!("trace {}", span.trace_id);
    }
    Some(span)
}

fn jaeger_span(record: &Value) -> RawSpan {
    let micros = count(&record["startTime"]).zip(count(&record["duration"]));
    let micros = micros.map(|(start, duration)| [start, start.saturating_add(duration)]);
    let mut span = RawSpan {
        trace_id: text(&record["traceID"]),
        id: text(&record["spanID"]),
        parent_id: text(&record["references"][0]["spanID"]),
        name: text(&record["operationName"]),
        times: micros.map(|times| times.map(|time| time.saturating_mul(1_000))),
        attributes: otlp::attributes(&record["tags"]),
        ..RawSpan::default()
    };
    for log in items(&record["logs"]) {
        let event = otlp::attributes(&log["fields"]);
        span.add_event(&event.get("event").map(text).unwrap_or_default(), event);
    }
    if span.attribute(&["error"]) == true {
        span.fail(&span.attribute(&["otel.status_description"]).clone());
    }
    span
}

fn langsmith_runs(run: &Value) -> Vec<RawSpan> {
    let (metadata, outputs) = (&run["extra"]["metadata"], &run["outputs"]);
    let is_model = run["run_type"] == "llm" && !outputs["output"].is_string();
    // The totals of a chain leave out the calls that have no count or price.
    let billed = if run["run_type"] == "chain" { &Value::Null } else { run };
    let mut spans = vec![RawSpan {
        trace_id: text(&run["trace_id"]),
        id: text(&run["id"]),
        parent_id: text(&run["parent_run_id"]),
        name: text(&run["name"]),
        times: times(&run["start_time"], &run["end_time"]),
        error: some_text(&run["error"]),
        attributes: set(json!({
            "openinference.span.kind": run["run_type"],
            "input.value": run["inputs"],
            "output.value": outputs.get("output").filter(|_| !is_model).unwrap_or(outputs),
            "session.id": first(metadata, &["thread_id", "session_id", "conversation_id"]),
            "tool.id": run["extra"]["tool_call_id"],
            "llm.model_name": metadata["ls_model_name"],
            "llm.token_count.prompt": billed["prompt_tokens"],
            "llm.token_count.completion": billed["completion_tokens"],
            "llm.token_count.total": billed["total_tokens"],
            "llm.cost.total": billed["total_cost"],
        })),
        ..RawSpan::default()
    }];
    spans.extend(items(&run["child_runs"]).iter().flat_map(langsmith_runs));
    spans
}

/// The trace's own input and output become a span around its observations.
fn langfuse_trace(trace: &Value, observations: &[Value]) -> Vec<RawSpan> {
    let decoded = |value: &Value| serde_json::from_str(&text(value)).unwrap_or(value.clone());
    let root = RawSpan {
        trace_id: text(&trace["id"]),
        id: format!("trace {}", text(&trace["id"])),
        name: text(&trace["name"]),
        attributes: set(json!({
            "openinference.span.kind": "AGENT",
            "input.value": decoded(&trace["input"]),
            "output.value": decoded(&trace["output"]),
            "session.id": trace["sessionId"],
        })),
        ..RawSpan::default()
    };
    let root = Some(root).filter(|root| !root.trace_id.is_empty());
    observations.iter().filter_map(observation).chain(root).collect()
}

fn langfuse_observation(record: &Value) -> RawSpan {
    // Langfuse writes a total of 0 where it has no price.
    let cost = amount(first(record, &["totalCost", "calculatedTotalCost"])).filter(|it| *it > 0.0);
    let usage = ["usageDetails", "usage"].map(|key| &record[key]);
    let mut span = RawSpan {
        trace_id: text(&record["traceId"]),
        id: text(&record["id"]),
        parent_id: text(&record["parentObservationId"]),
        name: text(&record["name"]),
        times: times(&record["startTime"], &record["endTime"]),
        attributes: set(json!({
            "openinference.span.kind": record["type"],
            "input.value": record["input"],
            "output.value": record["output"],
            "llm.model_name": record["model"],
            "langfuse.observation.usage_details": usage.iter().find(|usage| fields(usage).next().is_some()),
            "langfuse.observation.cost_details": record["costDetails"],
            "llm.cost.total": cost,
            "session.id": record["sessionId"],
        })),
        ..RawSpan::default()
    };
    // An observation that came over OpenTelemetry keeps the attributes that it was sent with.
    let metadata = unquoted(&record["metadata"]);
    for (key, value) in fields(&unquoted(&metadata["attributes"])) {
        span.attributes.entry(key).or_insert_with(|| value.clone());
    }
    if record["level"] == "ERROR" {
        span.fail(&record["statusMessage"]);
    }
    span
}

fn set(attributes: Value) -> Map<String, Value> {
    let Value::Object(mut attributes) = attributes else { return Map::new() };
    attributes.retain(|_, value| !value.is_null());
    attributes
}
