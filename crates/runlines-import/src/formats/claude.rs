//! The messages of the Claude Agent SDK, and Claude Code's transcripts.

use serde_json::{Value, json};

use crate::json::{amount, first, items, some_text};
use crate::usage;

/// Entries that repeat a message, or are about the session.
const NOTICES: &[&str] = &[
    "system",
    "result",
    "stream_event",
    "tool_progress",
    "tool_use_summary",
    "auth_status",
    "rate_limit_event",
    "summary",
    "file-history-snapshot",
    "queue-operation",
];

pub(crate) fn is_entry(entry: &Value) -> bool {
    let Some(kind) = entry["type"].as_str() else { return false };
    let marks = ["session_id", "sessionId", "subtype", "leafUuid", "snapshot"];
    (NOTICES.contains(&kind) && !first(entry, &marks).is_null()) || entry["message"]["role"] == kind
}

fn entries(record: &Value) -> &[Value] {
    items(record.get("messages").unwrap_or(record))
}

pub(super) fn is_session(record: &Value) -> bool {
    entries(record).first().is_some_and(is_entry)
}

pub(super) fn as_log(record: &Value) -> Value {
    let is_notice = |entry: &&Value| NOTICES.iter().any(|kind| entry["type"] == *kind);
    let said = entries(record).iter().filter(|entry| !is_notice(entry) && entry["isMeta"] != true);
    let results: Vec<_> = entries(record).iter().filter(|it| it["type"] == "result").collect();
    let is_failure = |result: &Value| {
        result["is_error"] == true || result["subtype"].as_str().is_some_and(|it| it != "success")
    };
    let failure = results.iter().find(|result| is_failure(result));
    let tokens = results.iter().map(|result| usage::tokens(&usage::stated(result)));
    // The cost that a result states is that of the session so far.
    let costs = results.iter().filter_map(|result| amount(&result["total_cost_usd"]));
    let mut log = if record.is_object() { record.clone() } else { json!({"tools": []}) };
    log["messages"] = said.filter_map(without_subagent_words).collect();
    if let Some(last) = results.last() {
        log["tools"] = json!([]);
        log["response"] = if is_failure(last) { Value::Null } else { last["result"].clone() };
        log["usage"] = json!({"total_tokens": tokens.fold(0, u64::saturating_add), "cost": costs.reduce(f64::max)});
        log["error"] = failure
            .map(|it| some_text(first(it, &["result", "subtype"])).unwrap_or("error".into()))
            .into();
    }
    log
}

/// The user reads nothing of a subagent, but its calls count as the agent's.
fn without_subagent_words(entry: &Value) -> Option<Value> {
    let mut entry = entry.clone();
    if entry["parent_tool_use_id"].is_null() && entry["isSidechain"] != true {
        return Some(entry);
    }
    let Some(blocks) = entry.pointer_mut("/message/content").and_then(Value::as_array_mut) else {
        return (!entry["message"]["content"].is_string()).then_some(entry);
    };
    blocks.retain(|block| block["type"] != "text");
    Some(entry)
}
