//! The cases that the comment shows, each with its shortest failed conversation.

use std::io;

use runlines_analysis::exploration::Conversation;
use runlines_core::Outcome;
use runlines_core::checks::{CheckResult, Status};
use runlines_core::stats::gate::Verdict;
use runlines_core::verdict::{BaselineCase, CaseStatus};
use runlines_engine::journal::Progress;

use crate::exploration::fault_of;
use crate::{CaseReport, Finding, Report};

const MOST_FAILURES: usize = 5;

pub(super) struct Shown {
    pub(super) word: &'static str,
    pub(super) id: String,
    pub(super) note: String,
    pub(super) failures: Vec<String>,
    pub(super) faults: Vec<String>,
    pub(super) conversation: Conversation,
}

/// The first `most` of the cases that keep the gate from passing, and how many there are.
pub(super) fn shown_cases(report: &Report, most: usize) -> io::Result<(Vec<Shown>, usize)> {
    // A drop can be shown for the suite, and yet for none of its cases alone.
    let verdict = report.gate.as_ref().and_then(|gate| gate.verdict);
    let has_fallen = matches!(verdict, Some(Verdict::Worse | Verdict::Undecided));
    let fell = |case: &CaseReport<'_>| {
        let before = in_baseline(report, case).and_then(|before| before.tally.rate());
        before.zip(case.totals.tally.rate()).is_some_and(|(before, now)| now < before)
    };
    let (failed, others): (Vec<_>, Vec<_>) =
        report.cases().partition(|case| case.verdict.gate == CaseStatus::Failed);
    let fallen = others.iter().filter(|case| has_fallen && fell(case));
    let all = failed.iter().map(|case| (case, "Failed")).chain(fallen.map(|case| (case, "Fell")));
    let shown = all.clone().take(most).map(|(case, word)| show(report, case, word));
    Ok((shown.collect::<io::Result<_>>()?, all.count()))
}

/// `None` also for a reworded case.
fn in_baseline<'a>(report: &'a Report, case: &CaseReport<'_>) -> Option<BaselineCase<'a>> {
    report.gate.as_ref().filter(|gate| !gate.is_new(&case.case.id))?;
    report.run.header.against.as_ref()?.baseline.case(&case.case.id, None)
}

fn show(report: &Report, case: &CaseReport<'_>, word: &'static str) -> io::Result<Shown> {
    let before = in_baseline(report, case);
    let is_new_break = |name: String| {
        !before.and_then(|before| before.broke).is_some_and(|known| known.contains(&name))
    };
    let mut best: Option<(_, _, _)> = None;
    for trial in case.trials() {
        let progress = report.run.progress(trial.id)?;
        if !matches!(progress, Progress::Finished(verdict) if verdict.outcome == Outcome::Fail) {
            continue;
        }
        let record = report.run.record(trial.id)?;
        // A new break fails the gate by itself, so it comes before a shorter, known failure.
        let breaks_anew =
            record.results.iter().flat_map(CheckResult::broken_prohibitions).any(is_new_break);
        let letters: usize = record.messages().map(|(_, message, _)| message.text().len()).sum();
        let rank = (!breaks_anew, record.message_count(), letters);
        if best.as_ref().is_none_or(|(least, ..)| rank < *least) {
            best = Some((rank, trial.id, record));
        }
    }
    let tally = case.totals.tally;
    let mut note = format!("It passed {} of {}", tally.passes, tally.trials());
    if let Some(BaselineCase { tally, .. }) = before {
        note += &format!(", and {} of {} in the baseline", tally.passes, tally.trials());
    }
    if let Some(least) = case.verdict.missed_rate {
        note += &format!(", which is below its `min_pass_rate` of {least}");
    }
    let shortest = best.as_ref().map(|(_, id, _)| format!(" Its shortest failure is trial {id}:"));
    let record = best.map(|(.., record)| record).unwrap_or_default();
    let mut findings = Finding::all_in(&record);
    if findings.iter().any(|finding| finding.status == Status::Fail) {
        findings.retain(|finding| finding.status == Status::Fail);
    }
    let lines = findings.iter().take(MOST_FAILURES).flat_map(Finding::lines);
    Ok(Shown {
        word,
        id: case.case.id.0.clone(),
        note: format!("{note}.{}", shortest.unwrap_or_default()),
        failures: lines.map(str::to_owned).collect(),
        faults: case.case.faults.iter().map(fault_of).collect(),
        conversation: Conversation::of(&record),
    })
}
