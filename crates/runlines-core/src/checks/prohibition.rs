//! Which checks are prohibitions: rules that one trial breaks for its whole case.

use serde_json::Value;

use super::{CheckResult, Checks, SpanTest, Status};
use crate::text::{excerpt, text_of};

/// How `answer_rules` words a broken `not_contains`.
const BANNED_TERM: &str = "a reply holds ";

/// A key in the details of a check that has a `not_contains`.
pub(super) const NOT_CONTAINS_UNDECIDED: &str = "not_contains_undecided";

impl CheckResult {
    /// Whether it is of a prohibition. A check that also has expectations, as `answer_rules` has,
    /// is one only if a `not_contains` in it broke or could not be decided.
    pub fn is_prohibition(&self) -> bool {
        match self.check.as_str() {
            "forbidden_tools" | "order" | "not_in_answer" | "safety_check" => true,
            "grades" => self.details["expect"] == "must_not_hold",
            "answer_rules" | "span_assertions" => {
                !self.broken_parts().is_empty() || self.has_undecided_part()
            }
            _ => false,
        }
    }

    /// A name for each prohibition that it found broken. The names are the same from run to run,
    /// so that a baseline can say which ones it broke, and they quote nothing that the agent said.
    pub fn broken_prohibitions(&self) -> Vec<String> {
        if self.status != Status::Fail || !self.is_prohibition() {
            return Vec::new();
        }
        let name = |part: String| excerpt(&format!("{}: {part}", self.check), 300);
        match (self.check.as_str(), self.broken_parts()) {
            ("answer_rules" | "span_assertions", parts) => parts.into_iter().map(name).collect(),
            (check, parts) if parts.is_empty() => vec![check.to_owned()],
            (_, parts) => parts.into_iter().map(name).collect(),
        }
    }

    /// Whether a prohibition could have been broken unseen.
    pub fn leaves_prohibition_undecided(&self) -> bool {
        (self.status == Status::Error && self.is_prohibition()) || self.has_undecided_part()
    }

    fn broken_parts(&self) -> Vec<String> {
        let reasons = self.message.split("; ");
        match self.check.as_str() {
            "forbidden_tools" => items(&self.details["violations"]).map(text_of).collect(),
            "not_in_answer" => items(&self.details["found"]).map(text_of).collect(),
            "order" => reasons.map(Into::into).collect(),
            "grades" => self.details["criterion"].as_str().into_iter().map(Into::into).collect(),
            // A journal of version 1 has only the message.
            "answer_rules" if self.details.is_null() => {
                let terms = reasons.filter_map(|reason| reason.strip_prefix(BANNED_TERM));
                terms.map(|term| term.trim_matches('"').into()).collect()
            }
            "answer_rules" => items(&self.details["found"]).map(text_of).collect(),
            "span_assertions" => items(&self.details).flat_map(broken_asserts).collect(),
            _ => Vec::new(),
        }
    }

    fn has_undecided_part(&self) -> bool {
        let mut parts = items(&self.details).chain([&self.details]);
        let is_error = self.status == Status::Error;
        parts.any(|part| part[NOT_CONTAINS_UNDECIDED].as_bool().is_some_and(|is| is || is_error))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A field that is missing fails the assert, but contains nothing.
fn broken_asserts(assertion: &Value) -> impl Iterator<Item = String> {
    let is_break = |found: &&Value| {
        found["type"] == "not_contains" && found["passed"] == false && !found["actual"].is_null()
    };
    items(&assertion["results"]).filter(is_break).map(|found| {
        let parts = [&assertion["selector"]["name"], &found["field"], &found["value"]];
        Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join(" ")
    })
}

impl Checks {
    pub fn has_prohibition(&self) -> bool {
        let of_words = self.correctness.as_ref().is_some_and(|block| {
            !block.not_in_answer.is_empty()
                || block.safety_check.is_some()
                || block.answer_rules.iter().any(|rule| !rule.not_contains.is_empty())
        });
        let path = self.path.as_ref();
        let of_tools = path.is_some_and(|p| !p.forbidden_tools.is_empty() || !p.order.is_empty());
        let mut asserts = self.span_assertions.iter().flat_map(|assertion| &assertion.asserts);
        of_words || of_tools || asserts.any(|assert| assert.test == SpanTest::NotContains)
    }
}
