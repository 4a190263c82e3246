//! The exact form of the answer.

use serde_json::json;

use super::Correctness;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{Finding, quoted};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Pattern, Reads};

pub(super) const EXACT_MATCH: Check<Correctness> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::Answer,
        failure: FailureKind::WrongAnswer,
        message_varies: false,
        column: Column::Text,
    },
    decide: Decide::Code(|block, evidence| {
        let expected = block.exact_match.as_ref()?;
        let why = || format!("the answer is not {}", quoted([expected]));
        let finding =
            evidence.in_closing_text(|text| Finding::of(text.trim() == expected.trim(), why));
        let details = json!({"expected": expected, "matched": finding == Finding::Passed});
        Some(finding.with(details))
    }),
    mock: |block, reply| reply.whole_answer.clone_from(&block.exact_match),
};

pub(super) const REGEX_MATCH: Check<Correctness> = Check {
    info: EXACT_MATCH.info,
    decide: Decide::Code(|block, evidence| {
        let pattern = block.regex_match.as_ref()?;
        let finding = search(pattern, evidence);
        let details = json!({"pattern": pattern, "matched": finding == Finding::Passed});
        Some(finding.with(details))
    }),
    mock: |_, _| {},
};

pub(super) const JSON_SCHEMA: Check<Correctness> = Check {
    info: CheckInfo { failure: FailureKind::Other, column: Column::Json, ..EXACT_MATCH.info },
    decide: Decide::Code(|block, evidence| {
        let schema = block.json_schema.as_ref()?;
        let finding = evidence.in_closing_text(|text| {
            schema.objection(text).map_or(Finding::Passed, Finding::Broken)
        });
        let objection = if let Finding::Broken(why) = &finding { Some(why) } else { None };
        let details = json!({"valid": finding == Finding::Passed, "error": objection});
        Some(finding.with(details))
    }),
    mock: |_, _| {},
};

/// A pattern may be anchored to the closing text, or be found anywhere in the answer's words.
pub(super) fn search(pattern: &Pattern, evidence: &Evidence<'_>) -> Finding {
    match evidence.in_closing_text(|text| pattern.search(text, "the answer")) {
        Finding::Broken(_) => pattern.search(evidence.answer(), "the answer"),
        finding => finding,
    }
}
