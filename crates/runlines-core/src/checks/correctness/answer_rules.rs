//! `answer_rules`: rules in which letter case counts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Correctness;
use super::form::search;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, owned, quoted};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Pattern, Reads};
use crate::is_default;
use crate::suite::bounded;

/// A rule about the answer in which letter case counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnswerRule {
    /// The answer contains all of these.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub contains: Vec<String>,
    /// The answer contains at least one of these.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub contains_any: Vec<String>,
    /// No reply contains any of these.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub not_contains: Vec<String>,
    /// A Python regular expression that is found in the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Option<Pattern>,
}

pub(super) const ANSWER_RULES: Check<Correctness> = Check {
    info: CheckInfo {
        demand: Demand::Mixed,
        reads: Reads::Answer,
        failure: FailureKind::Other,
        message_varies: false,
        column: Column::Json,
    },
    decide: Decide::Code(|block, evidence| Some(check(&block.answer_rules, evidence))),
    mock: |block, reply| {
        for rule in &block.answer_rules {
            reply.say(rule.contains.iter().chain(rule.contains_any.first()));
        }
    },
};

fn check(rules: &[AnswerRule], evidence: &Evidence<'_>) -> CheckOutput {
    let (answer, words) = (evidence.answer(), evidence.words());
    let (mut findings, mut found, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    let mut may_hide_violation = false;
    for rule in rules {
        for term in rule.contains.iter().filter(|term| !answer.contains(*term)) {
            let why = format!("the answer lacks {}", quoted([term]));
            findings.push(Finding::Broken(why).if_seen(words));
            missing.push(term.as_str());
        }
        for term in &rule.not_contains {
            let is_found = evidence.all_text().any(|text| text.contains(term));
            let why = || format!("a reply contains {}", quoted([term]));
            findings.push(Finding::of(!is_found, why).passed_if_seen(words));
            found.extend(is_found.then_some(term));
            may_hide_violation |= !is_found && !words.is_complete();
        }
        let any = &rule.contains_any;
        if !any.is_empty() && !any.iter().any(|term| answer.contains(term)) {
            let why = format!("the answer has none of {}", quoted(any));
            findings.push(Finding::Broken(why).if_seen(words));
            missing.extend(any.iter().map(String::as_str));
        }
        if let Some(pattern) = &rule.regex {
            let finding = search(pattern, evidence);
            missing.extend((finding != Finding::Passed).then(|| pattern.as_str()));
            findings.push(finding);
        }
    }
    let output = Finding::all(findings).with(json!({"found": found}));
    CheckOutput { violations: owned(found), missing: owned(missing), may_hide_violation, ..output }
}
