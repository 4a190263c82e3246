//! The figures of a search and its proof, as people read them.

use runlines_core::stats::gate::Comparison;
use runlines_core::suite::CaseId;
use runlines_core::text::counted;
use runlines_lab::improve::{Improvement, Role, TesterFindings, Tried, UnusedEdits};
use runlines_report::words::percent;

pub fn name(tried: &Tried) -> String {
    match (tried.number, tried.parent) {
        (_, None) => "original".into(),
        (number, Some(0)) => format!("edit {number}"),
        (number, Some(parent)) => format!("edit {number}, on top of {parent}"),
    }
}

pub fn score(Tried { score, errors, refused, .. }: &Tried, role: Role) -> String {
    if let Some(why) = refused {
        return format!("refused, since {why}");
    }
    let errors = if *errors > 0 { format!(", {}", counted(*errors, "error")) } else { "".into() };
    match role {
        Role::Target => format!("{} in training{errors}", percent(*score)),
        Role::Tester => format!("{:.1} failures per 100 calls in training{errors}", score * 100.0),
    }
}

pub fn before_and_after(comparison: &Comparison<CaseId>, trials: u32) -> String {
    let Comparison { cases, baseline_rate, candidate_rate, difference, interval, .. } = comparison;
    let [low, high] = interval.map(|end| end * 100.0);
    format!(
        "{} before, {} after ({:+.0} points, 95% interval {low:+.0} to {high:+.0}; {} × {})",
        percent(*baseline_rate),
        percent(*candidate_rate),
        difference * 100.0,
        counted(*cases, "case"),
        counted(trials, "fresh trial"),
    )
}

pub const ADD_APPLY: &str = "Add --apply";

/// `applying` says how the edit is made.
pub fn summary(result: &Improvement, applying: &str) -> Vec<String> {
    let mut lines = vec![result.conclusion.clone()];
    if let Some(comparison) = &result.comparison {
        let what = match result.agent {
            Role::Target => "Pass rate",
            Role::Tester => "Conversations that found a failure",
        };
        lines.push(format!("{what}: {}", before_and_after(comparison, result.trials)));
        let tester_findings = |tester_findings: TesterFindings| {
            format!(
                "{} in {}",
                tester_findings.distinct_failures,
                counted(tester_findings.calls, "call")
            )
        };
        let finds = result.finds.map(|finds| finds.map(tester_findings));
        lines.extend(
            finds.map(|[old, new]| format!("Distinct failures: {old} before, {new} after")),
        );
    }
    if result.errors != [0, 0] {
        let [before, after] = result.errors;
        lines.push(format!("Trials without a verdict: {before} before, {after} after"));
    }
    lines.extend(unused_edits(result.unused_edits));
    lines.extend(result.diff.as_ref().map(|_| fate_of_edit(result.applied, applying)));
    lines
}

pub fn unused_edits(UnusedEdits { empty, refused }: UnusedEdits) -> Option<String> {
    (empty + refused > 0)
        .then(|| format!("Unused edits: {empty} empty or repeated, {refused} refused"))
}

pub fn fate_of_edit(is_applied: bool, applying: &str) -> String {
    match is_applied {
        true => "The edit is applied.".into(),
        false => format!("No file is changed. {applying} to make the edit, with no new calls."),
    }
}
