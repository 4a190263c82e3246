//! Whether a tool call succeeded. Most model APIs have no mark for a tool's error, so an error
//! often arrives as an ordinary result.

use serde_json::Value;

use crate::checks::Pattern;
use crate::checks::finding::Finding;
use crate::text::{excerpt, text_of};
use crate::trace::ToolUse;

/// How agent frameworks and people begin the text of an error.
const ERROR_STARTS: [&str; 12] = [
    "error",
    "an error occurred",
    "tool error",
    "mcp error",
    "tool execution failed",
    "exception",
    "traceback",
    "failed",
    "failure",
    "unable to",
    "could not",
    "cannot",
];
const ERROR_STATUSES: [&str; 6] = ["error", "failed", "failure", "declined", "denied", "rejected"];

/// `Passed` if it succeeded. `pattern` is what the result of a success contains.
pub(super) fn success_of(call: &ToolUse, pattern: Option<&Pattern>) -> Finding {
    let tool = &call.tool_name;
    let failed = |why: &str| Finding::Broken(format!("\"{tool}\" failed: {}", excerpt(why, 120)));
    let text = text_of(&call.result);
    match (&call.error, pattern) {
        (Some(error), _) => failed(error),
        _ if call.result.is_null() => {
            Finding::Undecided(format!("the result of \"{tool}\" was not observed"))
        }
        (_, Some(pattern)) => pattern.search(&text, &format!("the result of \"{tool}\"")),
        _ if is_error(&call.result) => failed(&text),
        _ => Finding::Passed,
    }
}

fn is_error(result: &Value) -> bool {
    match result {
        Value::String(text) => match text.parse() {
            Ok(json @ (Value::Object(_) | Value::Array(_) | Value::Bool(_))) => is_error(&json),
            _ => is_error_text(text),
        },
        Value::Bool(is_done) => !is_done,
        Value::Object(fields) => fields.iter().any(|(key, value)| is_error_field(key, value)),
        // The content blocks of MCP and of the Messages API.
        Value::Array(blocks) => {
            blocks.iter().any(|block| block["type"] == "text" && is_error(&block["text"]))
        }
        Value::Null | Value::Number(_) => false,
    }
}

fn is_error_field(key: &str, value: &Value) -> bool {
    match key.to_lowercase().replace('_', "").as_str() {
        "error" | "errors" | "iserror" => *value == true || crate::json::has_text(value),
        "success" | "ok" => *value == false,
        "status" | "statuscode" => match value {
            Value::String(status) => ERROR_STATUSES.contains(&status.to_lowercase().as_str()),
            code => code.as_u64().is_some_and(|code| (400..600).contains(&code)),
        },
        "content" => value.is_array() && is_error(value),
        _ => false,
    }
}

fn is_error_text(text: &str) -> bool {
    let text = text.trim_start();
    // A dict as Python prints it.
    if text.starts_with("{'") {
        let json = text.replace('\'', "\"").replace("True", "true").replace("False", "false");
        return match json.replace("None", "null").parse() {
            Ok(json) => is_error(&json),
            Err(_) => text.starts_with("{'error'"),
        };
    }
    let head = text.split([':', '(', '\n']).next().unwrap_or_default().to_lowercase();
    let head = head.trim_start_matches(|c: char| !c.is_alphanumeric());
    let starts = |start: &&str| {
        head.strip_prefix(*start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    // As in `ValueError: …` and `Refund failed: …`.
    let ends = |end: &&str| head.trim_end_matches(['.', '!']).ends_with(*end);
    let is_label = head.split(' ').count() <= 2 && !head.starts_with("no ");
    ERROR_STARTS.iter().any(starts)
        || (is_label && ["error", "exception", " failed"].iter().any(ends))
}
