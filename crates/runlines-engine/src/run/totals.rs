//! Folding a run's trials into counts. The exit code comes from these, so it is the same after a
//! resume.

use runlines_core::Outcome;
use runlines_core::stats::{Flip, Tally};
use runlines_core::suite::{Case, RunSettings};
use serde::Serialize;

use super::StoredRun;
use crate::event::PartySpend;
use crate::journal::{JournalError, Progress};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// In the suite's order.
    pub cases: Vec<CaseTotals>,
    pub spend: PartySpend,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CaseTotals {
    pub tally: Tally,
    /// The trials that a rate may count: of an adaptive run, those of the first stage.
    pub rated: Tally,
    pub errors: u32,
    /// Begun, and without a verdict or an error.
    pub unfinished: u32,
    pub not_started: u32,
    pub warned: bool,
    pub status: CaseStatus,
    /// What it does to the exit code. Against a baseline, failing is not enough to fail the run.
    pub gate: CaseStatus,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    /// The gate holds for it, though it may be flaky.
    Passed,
    Failed,
    /// It has not failed, but some trial has no verdict.
    #[default]
    Incomplete,
}

impl Totals {
    pub fn of(run: &StoredRun) -> Result<Self, JournalError> {
        let mut totals = Self::default();
        for (place, case) in run.suite.cases.iter().enumerate() {
            let mut counts = CaseTotals::default();
            for trial in run.trials_of(place) {
                let progress = run.progress(trial.id)?;
                match &progress {
                    Progress::NotStarted => {}
                    Progress::Unfinished => totals.spend.add_all(&run.record(trial.id)?.spend),
                    Progress::Finished(verdict) => totals.spend.add_all(&verdict.spend),
                }
                counts.add(&progress);
                if trial.repetition <= run.rated_repeats() {
                    counts.rated = counts.tally;
                }
            }
            counts.settle(case, &run.suite.run, run.flips.get(&case.id));
            if run.header.against.is_none() {
                counts.gate = counts.status;
            }
            totals.cases.push(counts);
        }
        Ok(totals)
    }

    pub fn count(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }

    pub fn count_in_gate(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.gate == status).count()
    }

    /// The sum over all cases of one of their counts.
    pub fn trials(&self, count: impl Fn(&CaseTotals) -> u32) -> u64 {
        self.cases.iter().map(|case| u64::from(count(case))).sum()
    }

    pub fn tallies(&self) -> Vec<Tally> {
        self.cases.iter().map(|case| case.rated).collect()
    }
}

impl CaseTotals {
    pub fn trials(&self) -> u32 {
        self.tally.passes + self.tally.fails + self.without_verdict()
    }

    pub fn without_verdict(&self) -> u32 {
        self.errors + self.unfinished + self.not_started
    }

    /// The rate that the case must reach, if it fell below it. Trials that are still owed count
    /// in its favour.
    pub fn missed_rate(&self, case: &Case, settings: &RunSettings) -> Option<f64> {
        let least = case.min_pass_rate.or(settings.min_pass_rate)?;
        let best = 1.0 - f64::from(self.tally.fails) / f64::from(self.trials().max(1));
        (best + 1e-9 < least).then_some(least)
    }

    /// Gives it its status, once all of its trials are added.
    pub fn settle(&mut self, case: &Case, settings: &RunSettings, flip: Option<&Flip>) {
        self.gate = self.judge(case, settings, flip);
        let always_fails = self.tally.fails > 0 && self.tally.passes == 0;
        self.status = if always_fails { CaseStatus::Failed } else { self.gate };
    }

    pub fn add(&mut self, progress: &Progress) {
        let count = match progress {
            Progress::NotStarted => &mut self.not_started,
            Progress::Unfinished => &mut self.unfinished,
            Progress::Finished(verdict) => {
                self.warned |= verdict.warned;
                match verdict.outcome {
                    Outcome::Pass => &mut self.tally.passes,
                    Outcome::Fail => &mut self.tally.fails,
                    Outcome::Error => &mut self.errors,
                }
            }
        };
        *count += 1;
    }

    /// By the rules that hold whatever a baseline says.
    fn judge(&self, case: &Case, settings: &RunSettings, flip: Option<&Flip>) -> CaseStatus {
        let is_flaky = self.tally.is_flaky();
        let is_named = flip.map(|flip| settings.flaky_sources.contains(&flip.source));
        let awaits_blame = is_flaky && is_named.is_none() && !settings.flaky_sources.is_empty();
        if (is_flaky && (settings.fail_on_flaky || is_named == Some(true)))
            || self.missed_rate(case, settings).is_some()
        {
            CaseStatus::Failed
        } else if self.without_verdict() > 0 || self.tally.trials() == 0 || awaits_blame {
            CaseStatus::Incomplete
        } else {
            CaseStatus::Passed
        }
    }
}
