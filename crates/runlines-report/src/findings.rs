//! What went wrong, in words that every format shares.

use std::collections::HashMap;
use std::io;

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::suite::CaseId;
use runlines_core::text::excerpt;
use runlines_core::{ErrorSource, Outcome, TrialError};
use runlines_engine::journal::Progress;
use runlines_engine::trial::TrialRecord;

use crate::Report;

/// A check that did not pass.
pub struct Finding {
    pub layer: Layer,
    pub status: Status,
    pub headline: String,
    /// A judge's quote and reason.
    pub evidence: Vec<String>,
}

impl Finding {
    /// Failures first, then warnings.
    pub fn all_in(record: &TrialRecord) -> Vec<Self> {
        let shown =
            record.results.iter().filter(|r| r.status == Status::Fail || r.status.is_warning());
        let mut findings: Vec<_> = shown.map(Self::of).collect();
        findings.sort_by_key(|finding| finding.status != Status::Fail);
        findings
    }

    fn of(result: &CheckResult) -> Self {
        let quote = result.details.quote().filter(|quote| !quote.is_empty()).map(|quote| {
            let mark = if result.details.is_misquoted() { " (not in the transcript)" } else { "" };
            format!("quote{mark}: \"{}\"", excerpt(quote, 240))
        });
        let reason = result.details.reason().filter(|reason| !result.message.contains(reason));
        let reason = reason.map(|reason| format!("reason: {}", excerpt(reason, 300)));
        let reply = result.reply.filter(|n| !result.message.starts_with(&format!("reply {n} ")));
        let reply = reply.map(|reply| format!("reply {reply}, ")).unwrap_or_default();
        let headline = format!("{reply}{}: {}", result.name(), excerpt(&result.message, 400));
        Self {
            layer: result.layer,
            status: result.status,
            headline,
            evidence: quote.into_iter().chain(reason).collect(),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        [&self.headline].into_iter().chain(&self.evidence).map(String::as_str)
    }
}

/// Trials that ended in the same error.
pub struct ErrorGroup {
    pub error: TrialError,
    pub trials: u64,
    pub cases: Vec<CaseId>,
}

/// Largest first. An error that stopped the run is left to the message that says so.
pub fn error_groups(report: &Report) -> io::Result<Vec<ErrorGroup>> {
    let stop = report.run.stop.as_ref().map(ToString::to_string).unwrap_or_default();
    let mut groups: Vec<ErrorGroup> = Vec::new();
    let mut places = HashMap::new();
    for case in report.cases().filter(|case| case.totals.errors + case.totals.unchecked > 0) {
        for trial in case.trials() {
            let Progress::Finished(verdict) = report.run.progress(trial.id)? else { continue };
            let error = match verdict.outcome {
                Outcome::Fail if case.totals.unchecked > 0 => {
                    why_unchecked(&report.run.record(trial.id)?)
                }
                _ => verdict.error,
            };
            let Some(error) =
                error.filter(|error| stop.is_empty() || !stop.ends_with(&error.message))
            else {
                continue;
            };
            let place = *places.entry(error.to_string()).or_insert_with(|| {
                groups.push(ErrorGroup { error, trials: 0, cases: Vec::new() });
                groups.len() - 1
            });
            let group = &mut groups[place];
            group.trials += 1;
            if group.cases.last() != Some(&case.case.id) {
                group.cases.push(case.case.id.clone());
            }
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.trials));
    Ok(groups)
}

/// What left a prohibition undecided in a trial that failed for another reason.
fn why_unchecked(record: &TrialRecord) -> Option<TrialError> {
    let undecided = record.results.iter().find(|result| result.status == Status::Error);
    let of_check = undecided.map(|result| {
        TrialError::new(ErrorSource::Check, format!("{}: {}", result.name(), result.message))
    });
    let of_judge = record.owed_ruling.as_ref().map(|why| TrialError::new(ErrorSource::Judge, why));
    of_check.or(of_judge)
}
