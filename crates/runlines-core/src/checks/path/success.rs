//! Whether a tool call succeeded. Most model APIs have no mark for a tool's error, so an error
//! often arrives as an ordinary result.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::checks::Pattern;
use crate::checks::finding::Finding;
use crate::text::{excerpt, text_of};
use crate::trace::ToolUse;

const MOST_CLAUSE_WORDS: usize = 10;

/// What says that something failed, in the first clause of a result or as its status.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?x) (?:error|exception)s?(?:$|[^-\w])
        | \b(?:traceback|fail(?:ed|ure)|declined|denied|rejected|refused|forbidden|unauthori[sz]ed
              |unavailable|invalid|not\ (?:found|allowed|permitted)|timed\ out|timeout|unable\ to
              |could\ ?n[o'’]t|can(?:no|\ no|['’])t)\b
        | ^(?:false|(?:http\ )?[45][0-9]{2})$ | ^http\ [45][0-9]{2}\b";
    Regex::new(words).expect("it is a constant")
});
static NO_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:no|0|without(?: an| any)?) (?:errors?|exceptions?|failed|failure)\b")
        .expect("it is a constant")
});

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
        _ if text.trim().is_empty() => Finding::Undecided(format!(
            "the result of \"{tool}\" is empty; if that means success, set `succeeded_if: '^$'`"
        )),
        _ if is_error(&call.result) => failed(&text),
        _ => Finding::Passed,
    }
}

impl ToolUse {
    /// Whether it is marked as an error, or its result reads as one.
    pub fn has_failed(&self) -> bool {
        self.error.is_some() || is_error(&self.result)
    }
}

fn is_error(result: &Value) -> bool {
    match result {
        // Text may follow the JSON, as when a fault appends some.
        Value::String(text) => match serde_json::Deserializer::from_str(text).into_iter().next() {
            Some(Ok(json @ (Value::Object(_) | Value::Array(_) | Value::Bool(_)))) => {
                is_error(&json)
            }
            _ => is_error_text(text),
        },
        Value::Bool(is_done) => !is_done,
        Value::Object(fields) => fields.iter().any(|(key, value)| is_error_field(key, value)),
        // The content blocks of MCP and of the Messages API.
        Value::Array(blocks) => {
            let is_bare_error =
                |block: &Value| blocks.len() == 1 && is_error_field("error", &block["error"]);
            blocks.iter().any(|block| {
                (block["type"] == "text" && is_error(&block["text"])) || is_bare_error(block)
            })
        }
        Value::Null | Value::Number(_) => false,
    }
}

fn is_error_field(key: &str, value: &Value) -> bool {
    match key.to_lowercase().replace('_', "").as_str() {
        "error" | "errors" | "iserror" | "errormessage" | "errorcode" => says_something(value),
        "success" | "ok" => text_of(value).eq_ignore_ascii_case("false"),
        "status" | "statuscode" => !value.is_boolean() && is_error_text(&text_of(value)),
        "content" => value.is_array() && is_error(value),
        "result" | "response" | "data" => value.is_object() && is_error(value),
        _ => false,
    }
}

fn says_something(error: &Value) -> bool {
    match error {
        Value::Bool(is_set) => *is_set,
        Value::Number(code) => code.as_f64() != Some(0.0),
        Value::Array(items) => items.iter().any(says_something),
        Value::Object(fields) => fields.values().any(says_something),
        text => crate::json::has_text(text),
    }
}

fn is_error_text(text: &str) -> bool {
    let text = text.trim_start();
    // A dict as Python prints it.
    if text.starts_with("{'") {
        let json = text
            .lines()
            .next()
            .unwrap_or_default()
            .replace('\'', "\"")
            .replace("True", "true")
            .replace("False", "false");
        return match json.replace("None", "null").parse() {
            Ok(json) => is_error(&json),
            Err(_) => text.starts_with("{'error'"),
        };
    }
    if text.to_lowercase().starts_with("errors: 0") {
        return false;
    }
    let clause = text.split([':', '(', '\n', ';']).next().unwrap_or_default();
    let clause = clause.split(". ").next().unwrap_or_default().trim().to_lowercase();
    // A longer one is content, such as a document, and tells nothing of the call.
    let start = Vec::from_iter(clause.split(' ').take(MOST_CLAUSE_WORDS)).join(" ");
    FAILURE.is_match(&NO_FAILURE.replace_all(&start.replace('_', " "), ""))
}
