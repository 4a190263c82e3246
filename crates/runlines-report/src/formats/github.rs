//! Annotations and the step summary of GitHub Actions.

use std::io::{self, Write};
use std::path::Path;

use runlines_core::checks::Status;
use runlines_core::text::{excerpt, printable};
use runlines_core::verdict::CaseStatus;

use crate::{CaseReport, Finding, Report};

/// GitHub shows this many of each level for a step. The summary has the rest.
const SHOWN_PER_LEVEL: usize = 10;
/// GitHub drops a larger summary whole.
const SUMMARY_BYTES: usize = 1 << 20;

/// Files are named relative to `workspace`, the root of the checkout.
pub fn write_annotations(report: &Report, workspace: &Path, out: &mut dyn Write) -> io::Result<()> {
    report.gate.iter().try_for_each(|gate| gate.write_annotation(out))?;
    let cost = report.cost_objection().map(|(_, objection)| objection);
    cost.iter()
        .try_for_each(|objection| writeln!(out, "::error::[COST] {}", escaped(objection)))?;
    let (mut errors, mut warnings) = (usize::from(report.gate.is_some()) + cost.iter().len(), 0);
    let failed_first = [CaseStatus::Failed, CaseStatus::Incomplete, CaseStatus::Passed];
    let cases = failed_first
        .into_iter()
        .flat_map(|status| report.cases().filter(move |c| c.verdict.gate == status));
    for case in cases.filter(|case| case.label() != "PASS") {
        if errors >= SHOWN_PER_LEVEL && warnings >= SHOWN_PER_LEVEL {
            break;
        }
        let place = case.location().map(|(file, line)| {
            let file = file.strip_prefix(workspace).unwrap_or(&file).to_string_lossy();
            format!(" file={},line={line}", escaped(&file).replace(':', "%3A").replace(',', "%2C"))
        });
        for (is_error, kind, text) in notes(&case)? {
            let (level, count) =
                if is_error { ("error", &mut errors) } else { ("warning", &mut warnings) };
            *count += 1;
            if *count <= SHOWN_PER_LEVEL {
                let name = if case.case.is_query() {
                    case.case.query()
                } else {
                    case.case.id.0.as_str().into()
                };
                let message = escaped(&format!("[{kind}] {}: {text}", excerpt(&name, 60)));
                writeln!(out, "::{level}{}::{message}", place.as_deref().unwrap_or_default())?;
            }
        }
    }
    let mut caveats = report.caveats().into_iter().filter(|caveat| cost.as_ref() != Some(caveat));
    caveats.try_for_each(|caveat| writeln!(out, "::notice::{}", escaped(&caveat)))
}

/// Whether each note is an error, its kind, and its text.
fn notes(case: &CaseReport<'_>) -> io::Result<Vec<(bool, String, String)>> {
    let record = case.telling_trial()?.map(|(_, record)| record).unwrap_or_default();
    let is_failed = case.verdict.gate == CaseStatus::Failed;
    let findings = Finding::all_in(&record);
    let only_warnings = findings.iter().all(|finding| finding.status != Status::Fail);
    let mut notes = Vec::new();
    if case.totals.tally.is_flaky() {
        notes.push((is_failed, "STABILITY".into(), case.score()));
    }
    if case.verdict.gate == CaseStatus::Incomplete {
        let error = record
            .verdict
            .iter()
            .flat_map(|verdict| &verdict.error)
            .map(ToString::to_string)
            .next();
        notes.push((true, "ERROR".into(), excerpt(&error.unwrap_or(open_reason(case)), 1000)));
    }
    notes.extend(findings.iter().map(|finding| {
        let is_error = is_failed && (finding.status == Status::Fail || only_warnings);
        (
            is_error,
            format!("{:?}", finding.layer).to_uppercase(),
            finding.lines().collect::<Vec<_>>().join("\n"),
        )
    }));
    Ok(notes)
}

fn open_reason(case: &CaseReport<'_>) -> String {
    match case.totals.without_verdict() {
        0 => format!("it is not decided ({})", case.score()),
        _ => "not every trial has a verdict".into(),
    }
}

pub(crate) fn escaped(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

pub fn write_step_summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for most in [200, 20, 0] {
        let mut summary = Vec::new();
        super::markdown::write_within(report, most, &mut summary)?;
        if summary.len() <= SUMMARY_BYTES {
            return out.write_all(&summary);
        }
    }
    Ok(())
}
