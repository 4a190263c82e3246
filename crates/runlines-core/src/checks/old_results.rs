//! Results that were stored before they had `violations`, `missing` and `may_hide_violation`.
//!
//! Those facts are taken from the keys of the old `details`. A journal of version 1 has only the
//! message for `answer_rules`, and no journal has more for `order`, so there the message is parsed.
//! The wording below is that of the old messages, and must not follow today's.

use serde_json::Value;

use super::details::Details;
use super::result::{CheckResult, Status};
use crate::text::text_of;

pub(super) fn fill_in(result: &mut CheckResult) {
    let is_current =
        result.may_hide_violation || !result.violations.is_empty() || !result.missing.is_empty();
    if is_current || matches!(result.status, Status::Pass | Status::Skip) {
        return;
    }
    let details = if let Details::Measured(value) = &result.details { value } else { &Value::Null };
    let texts = |key: &str| Vec::from_iter(items(&details[key]).map(text_of));
    let reasons = || result.message.split("; ");
    let quoted_after = |start: &str| -> Vec<String> {
        let terms = reasons().filter_map(|reason| reason.strip_prefix(start));
        terms.map(|term| term.trim_matches('"').into()).collect()
    };
    result.violations = match result.check.as_str() {
        "forbidden_tools" => texts("violations"),
        "order" if result.status == Status::Fail => reasons().map(Into::into).collect(),
        "answer_rules" if details.is_null() => quoted_after("a reply holds "),
        "answer_rules" | "not_in_answer" => texts("found"),
        "span_assertions" => items(details).flat_map(broken_asserts).collect(),
        _ => Vec::new(),
    };
    result.missing = match result.check.as_str() {
        "answer_rules" => quoted_after("the answer lacks "),
        _ => texts("missing"),
    };
    let is_error = result.status == Status::Error;
    result.may_hide_violation = items(details).chain([details]).any(|part| {
        part["not_contains_undecided"].as_bool().is_some_and(|undecided| undecided || is_error)
    });
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn broken_asserts(assertion: &Value) -> impl Iterator<Item = String> {
    let is_break = |found: &&Value| {
        found["type"] == "not_contains" && found["passed"] == false && !found["actual"].is_null()
    };
    items(&assertion["results"]).filter(is_break).map(|found| {
        let parts = [&assertion["selector"]["name"], &found["field"], &found["value"]];
        Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join(" ")
    })
}
