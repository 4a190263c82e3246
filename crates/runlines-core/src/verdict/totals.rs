use std::collections::BTreeSet;

use crate::Outcome;
use crate::checks::CheckResult;
use crate::stats::Tally;

/// What the trials of one case showed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseTotals {
    pub tally: Tally,
    /// The trials that a rate may count: those that did not run because of what others showed.
    pub rated: Tally,
    pub errors: u32,
    /// Begun, and without a verdict or an error.
    pub unfinished: u32,
    pub not_started: u32,
    pub warned: bool,
    /// In the order of the trials, up to the first that has not finished.
    pub outcomes: Vec<Outcome>,
    /// The prohibitions that any trial broke, by name.
    pub broke: BTreeSet<String>,
    /// Failed trials in which a prohibition was not decided, so that they could hide a break.
    pub unchecked: u32,
}

impl CaseTotals {
    /// Adds the next trial. `outcome` is `None` if it has begun and not finished.
    pub fn add(&mut self, outcome: Option<Outcome>, results: &[CheckResult]) {
        self.broke.extend(results.iter().flat_map(CheckResult::broken_prohibitions));
        match outcome {
            None => self.unfinished += 1,
            Some(Outcome::Error) => self.errors += 1,
            Some(outcome) => self.tally.record(outcome),
        }
        if self.is_finished() {
            self.outcomes.extend(outcome);
        }
    }

    pub fn trials(&self) -> u32 {
        self.tally.trials() + self.without_verdict()
    }

    pub fn without_verdict(&self) -> u32 {
        self.errors + self.unfinished + self.not_started
    }

    /// Whether every trial has a verdict or an error.
    pub fn is_finished(&self) -> bool {
        self.unfinished == 0 && self.not_started == 0
    }
}
