//! The samples of an Inspect log in JSON.

use serde_json::{Value, json};

use crate::json::{amount, count, fields, items};

pub(super) fn is_sample(record: &Value) -> bool {
    record["messages"].is_array() && record["epoch"].is_number() && !record["id"].is_null()
}

pub(super) fn as_log(sample: &Value) -> Value {
    let mut messages = sample["messages"].clone();
    resolve(&mut messages, &sample["attachments"]);
    // A subagent's calls are only among the events.
    let ran = items(&sample["events"]).iter().filter(|event| event["event"] == "tool");
    let call = |event: &Value| json!({"name": event["function"], "arguments": event["arguments"]});
    let models = || fields(&sample["model_usage"]).map(|(_, usage)| usage);
    let tokens = |key| models().filter_map(|usage| count(&usage[key])).fold(0, u64::saturating_add);
    let cost: Option<f64> = models().map(|usage| amount(&usage["total_cost"])).sum();
    json!({
        "messages": messages,
        "tool_calls": Vec::from_iter(ran.map(call)),
        "case": sample["id"],
        "trial": sample["epoch"],
        "reward": passed(&sample["scores"]),
        "error": sample["error"],
        "stop_reason": sample["output"]["choices"][0]["stop_reason"],
        "usage": {
            "output_tokens": tokens("output_tokens"),
            "total_tokens": tokens("total_tokens"),
            "cost": cost.filter(|_| models().next().is_some()),
        },
    })
}

/// Long texts and images are stored once, beside the messages.
fn resolve(value: &mut Value, attachments: &Value) {
    match value {
        Value::String(text) => {
            let stored = text.strip_prefix("attachment://").and_then(|key| attachments.get(key));
            if let Some(stored) = stored {
                *value = stored.clone();
            }
        }
        Value::Array(list) => list.iter_mut().for_each(|item| resolve(item, attachments)),
        Value::Object(fields) => fields.values_mut().for_each(|item| resolve(item, attachments)),
        _ => {}
    }
}

/// Whether every scorer gave full marks. `None` if one gave something that is no grade.
fn passed(scores: &Value) -> Option<bool> {
    let grade = |score: &Value| match score["value"].as_str() {
        Some("C" | "yes" | "true") => Some(true),
        Some("I" | "P" | "N" | "no" | "false") => Some(false),
        _ => {
            let share = amount(&score["value"]).filter(|share| *share <= 1.0);
            score["value"].as_bool().or(share.map(|share| share >= 1.0 - 1e-6))
        }
    };
    let grades: Option<Vec<_>> = fields(scores).map(|(_, score)| grade(score)).collect();
    grades?.into_iter().reduce(|all, one| all && one)
}
