//! Checks that compare the tool calls with those of the golden trace.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::PathRules;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen, quoted, rounded};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Reads};

pub(super) const MIN_SEQUENCE_SIMILARITY: Check<PathRules> = Check {
    info: CheckInfo { message_varies: true, ..MATCH_MODE.info },
    decide: Decide::Code(|block, evidence| {
        let least = block.min_sequence_similarity?;
        Some(compare(evidence, |now, before| {
            let similarity = sequence_similarity(now, before);
            let why =
                || format!("the calls are {similarity:.2} like the baseline's, below {least}");
            Finding::of(similarity >= least, why)
                .with(json!({"sequence_similarity": rounded(similarity)}))
        }))
    }),
    mock: |_, _| {},
};

pub(super) const MATCH_MODE: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::GoldenTrace,
        failure: FailureKind::WrongTool,
        message_varies: false,
        column: Column::Text,
    },
    decide: Decide::CodeByDefault(|block, evidence| {
        Some(compare(evidence, |now, before| {
            let finding = block.match_mode.unwrap_or_default().check(now, before);
            let reason = if let Finding::Broken(why) = &finding { why.as_str() } else { "" };
            let details = json!({"matched": reason.is_empty(), "reason": reason});
            finding.with(details)
        }))
    }),
    mock: |_, _| {},
};

fn compare(
    evidence: &Evidence<'_>,
    compare: impl FnOnce(&[&str], &[&str]) -> CheckOutput,
) -> CheckOutput {
    match (evidence.baseline, Seen::tool_calls(evidence.trace).gap()) {
        (None, _) => Finding::Inapplicable("there is no baseline".into()).into(),
        (Some(_), Some(gap)) => gap.into(),
        (Some(golden), None) if golden.tools_observed() => {
            compare(&evidence.trace.tool_names(), &golden.tool_names())
        }
        _ => Finding::Undecided("the baseline's tool calls were not observed".into()).into(),
    }
}

/// Twice the longest common subsequence over the sum of the lengths: 1 for equal sequences.
pub fn sequence_similarity<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    if a.is_empty() && b.is_empty() {
        return 1.0;
    }
    let mut row = vec![0_usize; b.len() + 1];
    for x in a {
        let mut diagonal = 0;
        for (j, y) in b.iter().enumerate() {
            let above = row[j + 1];
            row[j + 1] = if x == y { diagonal + 1 } else { above.max(row[j]) };
            diagonal = above;
        }
    }
    2.0 * row[b.len()] as f64 / (a.len() + b.len()) as f64
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MatchMode {
    /// The baseline's calls, in its order.
    Strict,
    /// The baseline's tools and no others.
    Unordered,
    /// At least the baseline's tools.
    #[default]
    Subset,
    /// No tool that the baseline did not call.
    Superset,
}

impl MatchMode {
    fn check(self, called: &[&str], baseline: &[&str]) -> Finding {
        let (now, before) = (BTreeSet::from_iter(called), BTreeSet::from_iter(baseline));
        let matches = match self {
            Self::Strict => called == baseline,
            Self::Unordered => now == before,
            Self::Subset => before.is_subset(&now),
            Self::Superset => now.is_subset(&before),
        };
        Finding::of(matches, || {
            format!("called {}; the baseline called {}", quoted(called), quoted(baseline))
        })
    }
}
