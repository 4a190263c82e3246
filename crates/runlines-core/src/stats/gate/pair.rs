use serde::{Deserialize, Serialize};

use crate::stats::Tally;

/// One case in two runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub baseline: Tally,
    pub candidate: Tally,
}

impl Pair {
    /// Whether both runs gave the case a verdict.
    pub fn is_comparable(&self) -> bool {
        self.baseline.trials() > 0 && self.candidate.trials() > 0
    }

    /// Whether it passed every trial of the baseline, and failed every new one.
    pub fn is_total_break(&self) -> bool {
        self.is_comparable() && self.baseline.fails == 0 && self.candidate.passes == 0
    }

    /// A rise of this pair is a drop of the result, so only tests for drops are needed.
    pub(super) fn mirrored(&self) -> Self {
        Self { baseline: self.baseline.mirrored(), candidate: self.candidate.mirrored() }
    }

    pub(super) fn trials(&self) -> [f64; 2] {
        [self.baseline, self.candidate].map(|side| side.trials().into())
    }

    pub(super) fn rates(&self) -> [f64; 2] {
        [self.baseline, self.candidate].map(|side| side.rate().unwrap_or_default())
    }

    pub(super) fn pooled_rate(&self) -> f64 {
        let [before, after] = self.trials();
        (f64::from(self.baseline.passes) + f64::from(self.candidate.passes)) / (before + after)
    }

    /// The variance of one trial, without bias if nothing changed.
    pub(super) fn pooled_variance(&self) -> f64 {
        let (rate, [before, after]) = (self.pooled_rate(), self.trials());
        rate * (1.0 - rate) * (before + after) / (before + after - 1.0)
    }
}
