//! One agent handing over to another.

use std::collections::BTreeSet;
use std::slice::from_ref;

use serde_json::json;

use super::PathRules;
use crate::checks::definition::{Check, Code, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen, quoted};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Reads};
use crate::text::counted;
use crate::trace::SpanKind;

const INFO: CheckInfo = CheckInfo {
    demand: Demand::Expectation,
    reads: Reads::ToolCalls,
    failure: FailureKind::WrongTool,
    message_varies: false,
    column: Column::Text,
};

/// `--mock` makes no handoff.
const fn check(column: Column, code: Code<PathRules>) -> Check<PathRules> {
    Check { info: CheckInfo { column, ..INFO }, decide: Decide::Code(code), mock: |_, _| {} }
}

pub(super) const EXPECTED_HANDOFF: Check<PathRules> = check(Column::Text, |block, evidence| {
    let (agent, made) = (block.expected_handoff.as_ref()?, Handoffs::of(evidence));
    let finding = made.went(made.targets.contains(&agent.as_str()), from_ref(agent));
    made.output(finding.broken_if_seen(made.seen))
});

pub(super) const FINAL_HANDOFF: Check<PathRules> = check(Column::Text, |block, evidence| {
    let (agent, made) = (block.final_handoff.as_ref()?, Handoffs::of(evidence));
    let finding = made.went(made.targets.last() == Some(&agent.as_str()), from_ref(agent));
    made.output(finding.if_seen(made.seen))
});

pub(super) const HANDOFF_TARGETS: Check<PathRules> = check(Column::Names, |block, evidence| {
    let (agents, made) = (block.handoff_targets.as_ref()?, Handoffs::of(evidence));
    let expected = BTreeSet::from_iter(agents.iter().map(String::as_str));
    let finding = made.went(expected == made.targets.iter().copied().collect(), agents);
    made.output(finding.if_seen(made.seen))
});

pub(super) const EXPECTED_HANDOFFS_AVAILABLE: Check<PathRules> =
    check(Column::Names, |block, evidence| {
        let agents = evidence.trace.spans.iter().filter(|span| span.kind == SpanKind::Agent);
        let offered: Vec<_> =
            agents.filter_map(|span| span.metadata.get("handoffs")?.as_array()).flatten().collect();
        let is_missing = |agent: &&String| !offered.iter().any(|offer| offer == agent);
        let missing = Vec::from_iter(block.expected_handoffs_available.iter().filter(is_missing));
        let why = || format!("no handoff to {} was on offer", quoted(&missing));
        let made = Handoffs::of(evidence);
        made.output(Finding::of(missing.is_empty(), why).if_seen(made.seen))
    });

pub(super) const MAX_HANDOFF_COUNT: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Limit,
        failure: FailureKind::OverBudget,
        message_varies: true,
        ..INFO
    },
    ..check(Column::Text, |block, evidence| {
        let (most, made) = (block.max_handoff_count?, Handoffs::of(evidence));
        let why = || format!("{}; expected at most {most}", counted(made.count, "handoff"));
        made.output(Finding::of(made.count <= most, why).passed_if_seen(made.seen))
    })
};

pub(super) const HANDOFF_COUNT: Check<PathRules> = check(Column::Text, |block, evidence| {
    let (expected, made) = (block.handoff_count?, Handoffs::of(evidence));
    let why = || format!("{}; expected {expected}", counted(made.count, "handoff"));
    made.output(Finding::of(made.count == expected, why).if_seen(made.seen))
});

struct Handoffs<'a> {
    targets: Vec<&'a str>,
    /// With those whose target is not known.
    count: usize,
    seen: Seen<'a>,
}

impl<'a> Handoffs<'a> {
    fn of(Evidence { trace, .. }: &Evidence<'a>) -> Self {
        let handoffs = || trace.spans.iter().filter(|span| span.kind == SpanKind::Handoff);
        let targets = handoffs().filter_map(|span| span.to_agent.as_deref()).collect();
        Self { targets, count: handoffs().count(), seen: Seen::tool_calls(trace) }
    }

    fn went(&self, is_right: bool, expected: &[String]) -> Finding {
        Finding::of(is_right, || {
            format!("handed off to {}; expected {}", quoted(&self.targets), quoted(expected))
        })
    }

    fn output(&self, finding: Finding) -> Option<CheckOutput> {
        Some(finding.with(json!({"actual_targets": self.targets, "count": self.count})))
    }
}
