//! Which tools are called.

use std::collections::BTreeSet;

use serde_json::json;

use super::PathRules;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen, owned, quoted, rounded};
use crate::checks::{CheckInfo, Column, Demand, FailureKind, Reads, ToolNames};
use crate::text::fits;
use crate::trace::Trace;

pub(super) const FORBIDDEN_TOOLS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Prohibition,
        failure: FailureKind::ForbiddenTool,
        ..EXPECTED_TOOLS.info
    },
    decide: Decide::Code(|block, evidence| Some(check_forbidden(block, evidence.trace))),
    mock: |_, _| {},
};

pub(super) const EXPECTED_TOOLS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::ToolCalls,
        failure: FailureKind::WrongTool,
        message_varies: false,
        column: Column::Names,
    },
    decide: Decide::Code(|block, evidence| {
        Some(Overlap::of(block, evidence.trace)?.check_recall(block.min_tool_recall.unwrap_or(1.0)))
    }),
    mock: |block, reply| {
        if block.expected_tool_sequence.is_none() {
            reply.sequence.extend(block.expected_tools.iter().flatten().cloned());
        }
    },
};

pub(super) const MIN_TOOL_PRECISION: Check<PathRules> = Check {
    info: CheckInfo { message_varies: true, column: Column::Text, ..EXPECTED_TOOLS.info },
    decide: Decide::Code(|block, evidence| {
        Some(Overlap::of(block, evidence.trace)?.check_precision(block.min_tool_precision?))
    }),
    mock: |_, _| {},
};

pub(super) const EXPECTED_TOOL_SEQUENCE: Check<PathRules> = Check {
    info: EXPECTED_TOOLS.info,
    decide: Decide::Code(|block, evidence| {
        Some(check_sequence(block.expected_tool_sequence.as_ref()?, evidence.trace))
    }),
    mock: |block, reply| {
        reply.sequence.extend(block.expected_tool_sequence.iter().flatten().cloned());
    },
};

fn check_forbidden(block: &PathRules, trace: &Trace) -> CheckOutput {
    let is_forbidden = |tool: &&str| block.forbidden_tools.iter().any(|name| fits(name, tool));
    let used = BTreeSet::from_iter(trace.tool_names().into_iter().filter(is_forbidden));
    let why = || format!("called the forbidden {}", quoted(&used));
    let finding = Finding::of(used.is_empty(), why).passed_if_seen(Seen::tool_calls(trace));
    let tools = ToolNames::in_trace(trace);
    let typos = block.forbidden_tools.iter().map(|name| tools.finding(name));
    let output = Finding::all(typos.chain([finding])).with(json!({"violations": used}));
    CheckOutput { violations: owned(used), ..output }
}

/// The expected tools and the called ones.
struct Overlap<'a> {
    expected: BTreeSet<&'a str>,
    used: BTreeSet<&'a str>,
    trace: &'a Trace,
}

impl<'a> Overlap<'a> {
    fn of(block: &'a PathRules, trace: &'a Trace) -> Option<Self> {
        let expected = block.expected_tools.as_ref()?.iter().map(String::as_str).collect();
        Some(Self { expected, used: trace.tool_names().into_iter().collect(), trace })
    }

    /// The share of `tools` that is both expected and called.
    fn share_of(&self, tools: &BTreeSet<&str>) -> Option<f64> {
        let hits = self.expected.intersection(&self.used).count();
        (!tools.is_empty()).then(|| hits as f64 / tools.len() as f64)
    }

    fn measured(&self, finding: Finding) -> CheckOutput {
        let [recall, precision] = [&self.expected, &self.used]
            .map(|tools| self.share_of(tools).filter(|_| self.trace.tools_observed()).map(rounded));
        finding.with(json!({"tool_recall": recall, "tool_precision": precision}))
    }

    fn check_recall(&self, least: f64) -> CheckOutput {
        let seen = Seen::tool_calls(self.trace);
        let Some(recall) = self.share_of(&self.expected) else {
            let why = || format!("expected no tool call, but called {}", quoted(&self.used));
            let finding = Finding::of(self.used.is_empty(), why).passed_if_seen(seen);
            return finding.with(json!({"used": self.trace.tool_names()}));
        };
        let missing = self.expected.difference(&self.used);
        let why = || format!("did not call {} (recall {recall:.2})", quoted(missing));
        self.measured(Finding::of(recall >= least, why).broken_if_seen(seen))
    }

    fn check_precision(&self, least: f64) -> CheckOutput {
        let finding = match self.share_of(&self.used) {
            None => Finding::Inapplicable("no tool was called".into()),
            Some(precision) => Finding::of(precision >= least, || {
                let extra = quoted(self.used.difference(&self.expected));
                format!("also called {extra} (precision {precision:.2}, below {least})")
            }),
        };
        self.measured(finding.if_seen(Seen::tool_calls(self.trace)))
    }
}

fn check_sequence(expected: &[String], trace: &Trace) -> CheckOutput {
    let called = trace.tool_names();
    let why = || format!("called {}; expected {}", quoted(&called), quoted(expected));
    let finding = Finding::of(expected == called, why);
    let mut rest = expected.iter();
    let could_be_mended = called.iter().all(|name| rest.any(|tool| tool == name));
    let finding = if could_be_mended { finding.if_seen(Seen::tool_calls(trace)) } else { finding };
    let matched = finding == Finding::Passed;
    finding.with(json!({"expected": expected, "actual": called, "matched": matched}))
}
