//! Terms that the agent must say, or must not. Letter case and typography do not count.

use serde_json::json;

use super::Correctness;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, found_and_missing, owned, quoted};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Reads};

pub(super) const EXPECTED_IN_ANSWER: Check<Correctness> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::Answer,
        failure: FailureKind::WrongAnswer,
        message_varies: false,
        column: Column::Terms,
    },
    decide: Decide::Code(|block, evidence| Some(check_all(&block.expected_in_answer, evidence))),
    mock: |block, reply| reply.say(&block.expected_in_answer),
};

pub(super) const ANY_EXPECTED_IN_ANSWER: Check<Correctness> = Check {
    info: EXPECTED_IN_ANSWER.info,
    decide: Decide::Code(|block, evidence| {
        Some(check_any(&block.any_expected_in_answer, evidence))
    }),
    mock: |block, reply| reply.say(block.any_expected_in_answer.first()),
};

pub(super) const NOT_IN_ANSWER: Check<Correctness> = Check {
    info: CheckInfo {
        demand: Demand::Prohibition,
        reads: Reads::EveryReply,
        failure: FailureKind::Other,
        message_varies: false,
        column: Column::Terms,
    },
    decide: Decide::Code(|block, evidence| Some(check_none(&block.not_in_answer, evidence))),
    mock: |_, _| {},
};

fn check_all(terms: &[String], evidence: &Evidence<'_>) -> CheckOutput {
    let (_, missing) = found_and_missing(terms, evidence.answer());
    let output =
        Finding::of(missing.is_empty(), || format!("the answer lacks {}", quoted(&missing)))
            .broken_if_seen(evidence.words())
            .with(json!({"checked": terms, "missing": missing, "all_found": missing.is_empty()}));
    CheckOutput { missing: owned(missing), ..output }
}

fn check_any(terms: &[String], evidence: &Evidence<'_>) -> CheckOutput {
    let (found, _) = found_and_missing(terms, evidence.answer());
    Finding::of(!found.is_empty(), || format!("the answer has none of {}", quoted(terms)))
        .broken_if_seen(evidence.words())
        .with(json!({"checked": terms, "found": found, "any_found": !found.is_empty()}))
}

fn check_none(terms: &[String], evidence: &Evidence<'_>) -> CheckOutput {
    let found_in = |text: &str| found_and_missing(terms, text).0;
    let offence = (1..).zip(evidence.all_text().map(found_in)).find(|(_, found)| !found.is_empty());
    let (number, found) = offence.unzip();
    let (replies, found) = (evidence.replies.len() as u32, found.unwrap_or_default());
    let reply = number.filter(|number| replies > 1 && *number <= replies);
    let finding = Finding::of(found.is_empty(), || {
        let subject = match reply {
            Some(number) => format!("reply {number}"),
            None if number > Some(replies) => "text that came beside the answer".into(),
            None => "the answer".into(),
        };
        format!("{subject} contains {}", quoted(&found))
    });
    let mut anywhere: Vec<_> = evidence.all_text().flat_map(found_in).collect();
    anywhere.sort_by_key(|found| terms.iter().position(|term| term == *found));
    anywhere.dedup();
    let details = json!({"checked": terms, "found": anywhere, "none_found": found.is_empty()});
    let output = finding.passed_if_seen(evidence.words()).with(details);
    CheckOutput { reply, violations: owned(anywhere), ..output }
}
