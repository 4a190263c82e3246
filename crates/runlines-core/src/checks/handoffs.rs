//! The `path` rules about one agent handing over to another.

use std::collections::BTreeSet;

use serde_json::json;

use super::evidence::Seen;
use super::finding::{Finding, quoted};
use super::{CheckResult, PathRules};
use crate::text::counted;
use crate::trace::{SpanKind, Trace};

pub(super) fn evaluate(rules: &PathRules, trace: &Trace) -> Vec<CheckResult> {
    let handoffs = || trace.spans.iter().filter(|span| span.kind == SpanKind::Handoff);
    let targets: Vec<&str> = handoffs().filter_map(|span| span.to_agent.as_deref()).collect();
    let count = handoffs().count();
    let went = |holds, expected: &[String]| {
        let why = || format!("handed off to {}; expected {}", quoted(&targets), quoted(expected));
        Finding::of(holds, why)
    };
    let some =
        |agent: &String| went(targets.contains(&agent.as_str()), std::slice::from_ref(agent));
    let last =
        |agent: &String| went(targets.last() == Some(&agent.as_str()), std::slice::from_ref(agent));
    let only = |agents: &Vec<String>| {
        let expected: BTreeSet<_> = agents.iter().map(String::as_str).collect();
        went(expected == targets.iter().copied().collect(), agents)
    };
    let many = |holds, expected: String| {
        Finding::of(holds, || format!("{}; expected {expected}", counted(count, "handoff")))
    };
    let findings = [
        ("expected_handoff", rules.expected_handoff.as_ref().map(some)),
        ("final_handoff", rules.final_handoff.as_ref().map(last)),
        ("handoff_targets", rules.handoff_targets.as_ref().map(only)),
        ("expected_handoffs_available", check_available(&rules.expected_handoffs_available, trace)),
        (
            "max_handoff_count",
            rules.max_handoff_count.map(|n| many(count <= n, format!("at most {n}"))),
        ),
        ("handoff_count", rules.handoff_count.map(|n| many(count == n, n.to_string()))),
    ];
    let results = findings.into_iter().filter_map(|(check, finding)| {
        let (finding, seen) = (finding?, Seen::tool_calls(trace));
        let finding = match check {
            "max_handoff_count" => finding.holds_if_seen(seen),
            "expected_handoff" => finding.broken_if_seen(seen),
            _ => finding.if_seen(seen),
        };
        let details = json!({"actual_targets": targets, "count": count});
        Some(rules.weight().result(check, finding, details))
    });
    results.collect()
}

fn check_available(expected: &[String], trace: &Trace) -> Option<Finding> {
    expected.first()?;
    let agents = trace.spans.iter().filter(|span| span.kind == SpanKind::Agent);
    let offered: Vec<_> =
        agents.filter_map(|span| span.metadata.get("handoffs")?.as_array()).flatten().collect();
    let missing: Vec<_> =
        expected.iter().filter(|agent| !offered.iter().any(|offer| offer == agent)).collect();
    Some(Finding::of(missing.is_empty(), || {
        format!("no handoff to {} was on offer", quoted(&missing))
    }))
}
