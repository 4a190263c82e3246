//! Exports of tracing tools. Langfuse's and LangSmith's fields get OpenInference's names.

use serde_json::{Map, Value, json};

use super::raw::times;
use super::{RawSpan, otlp};
use crate::json::{count, first, items, some_text, text};

/// The spans in a record, or `None` if it is no export of spans.
pub(crate) fn exported(record: &Value) -> Option<Vec<RawSpan>> {
    let trace = record.get("trace").unwrap_or(record);
    if let Some(observations) = [record, trace].iter().find_map(|it| it["observations"].as_array())
    {
        return Some(langfuse_trace(trace, observations));
    }
    let listed = items(&record["spans"]);
    if record["traceID"].is_string() {
        Some(listed.iter().map(jaeger_span).collect())
    } else if record["run_type"].is_string() {
        Some(langsmith_runs(record))
    } else if record["traceId"].is_string() && record["startTime"].is_string() {
        Some(vec![langfuse_observation(record)])
    } else if otlp::is_span(record) {
        Some(vec![otlp::span(record)])
    } else if listed.first().is_some_and(otlp::is_span) {
        Some(listed.iter().map(otlp::span).collect())
    } else {
        otlp::request_spans(trace)
    }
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
        error: None,
    };
    for log in items(&record["logs"]) {
        let fields = otlp::attributes(&log["fields"]);
        span.add_event(&fields.get("event").map(text).unwrap_or_default(), fields);
    }
    if span.attribute(&["error"]) == true {
        span.fail(&span.attribute(&["otel.status_description"]).clone());
    }
    span
}

fn langsmith_runs(run: &Value) -> Vec<RawSpan> {
    let (metadata, outputs) = (&run["extra"]["metadata"], &run["outputs"]);
    let usage = [&outputs["llm_output"]["token_usage"], &outputs["usage"], run];
    let tokens = |keys| usage.iter().find_map(|usage| count(first(usage, keys)));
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
            "output.value": outputs.get("output").unwrap_or(outputs),
            "session.id": first(metadata, &["thread_id", "session_id", "conversation_id"]),
            "tool.id": run["extra"]["tool_call_id"],
            "llm.model_name": metadata["ls_model_name"],
            "llm.token_count.prompt": tokens(&["prompt_tokens", "input_tokens"]),
            "llm.token_count.completion": tokens(&["completion_tokens", "output_tokens"]),
            "llm.cost.total": text(&run["total_cost"]).parse::<f64>().ok(),
        })),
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
    let observations = observations.iter().filter(|observation| observation.is_object());
    let mut spans: Vec<_> = observations.map(langfuse_observation).collect();
    for span in spans.iter_mut().filter(|span| span.parent_id.is_empty()) {
        span.parent_id.clone_from(&root.id);
    }
    spans.push(root);
    spans
}

fn langfuse_observation(record: &Value) -> RawSpan {
    let mut span = RawSpan {
        trace_id: text(&record["traceId"]),
        id: text(&record["id"]),
        parent_id: text(&record["parentObservationId"]),
        name: text(&record["name"]),
        times: times(&record["startTime"], &record["endTime"]),
        error: None,
        attributes: set(json!({
            "openinference.span.kind": record["type"],
            "input.value": record["input"],
            "output.value": record["output"],
            "llm.model_name": record["model"],
            "langfuse.observation.usage_details": first(record, &["usageDetails", "usage"]),
            "llm.cost.total": record["costDetails"]["total"],
        })),
    };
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
