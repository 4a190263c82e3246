use serde::{Deserialize, Serialize};

use crate::Outcome;

/// One case's trials that got a verdict. Errors are never inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tally {
    pub passes: u32,
    pub fails: u32,
}

impl Tally {
    pub fn record(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Pass => self.passes = self.passes.saturating_add(1),
            Outcome::Fail => self.fails = self.fails.saturating_add(1),
            Outcome::Error => {}
        }
    }

    pub fn trials(self) -> u32 {
        self.passes.saturating_add(self.fails)
    }

    /// `None` without a trial.
    pub fn rate(self) -> Option<f64> {
        self.pass_hat_k(1)
    }

    /// The chance that `k` trials all pass. `None` unless `k` is between 1 and the trials made.
    pub fn pass_hat_k(self, k: u32) -> Option<f64> {
        self.all_pass_chances().nth(k.checked_sub(1)? as usize)
    }

    /// The chance that one of `k` trials passes. `None` unless `k` is between 1 and the trials made.
    pub fn pass_at_k(self, k: u32) -> Option<f64> {
        self.mirrored().pass_hat_k(k).map(|all_fail| 1.0 - all_fail)
    }

    pub fn is_flaky(self) -> bool {
        self.passes > 0 && self.fails > 0
    }

    /// Passes and fails swapped.
    pub(super) fn mirrored(self) -> Self {
        Self { passes: self.fails, fails: self.passes }
    }

    /// C(passes, k) / C(trials, k) for k = 1…, which unlike rateᵏ has no bias.
    pub(super) fn all_pass_chances(self) -> impl Iterator<Item = f64> {
        (0..self.trials()).scan(1.0, move |chance, drawn| {
            *chance *=
                f64::from(self.passes.saturating_sub(drawn)) / f64::from(self.trials() - drawn);
            Some(*chance)
        })
    }
}

impl FromIterator<Outcome> for Tally {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|outcome| tally.record(outcome));
        tally
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_not_counted() {
        let tally: Tally = [Outcome::Pass, Outcome::Error, Outcome::Fail].into_iter().collect();
        assert_eq!((tally.trials(), tally.rate(), tally.is_flaky()), (2, Some(0.5), true));
        assert_eq!(Tally::from_iter([Outcome::Error]).rate(), None);
    }

    #[test]
    fn chances_are_those_of_drawing_without_replacement() {
        let tally = Tally { passes: 3, fails: 1 };
        let hat = [0, 1, 2, 3, 4, 5].map(|k| tally.pass_hat_k(k));
        assert_eq!(hat, [None, Some(0.75), Some(0.5), Some(0.25), Some(0.0), None]);
        assert_eq!([1, 2].map(|k| tally.pass_at_k(k)), [Some(0.75), Some(1.0)]);
    }
}
