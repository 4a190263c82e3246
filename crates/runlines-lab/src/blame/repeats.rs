//! A sequential test on repeats of passed and failed trials, taken in pairs.
//!
//! If the repeated part causes all flips, both trials are draws at one rate, so half of all
//! repeats change their verdict, whatever that rate is. If it causes none, no repeat does.

use runlines_core::Outcome;
use runlines_core::stats::Tally;
use serde::{Deserialize, Serialize};

/// The share of changed verdicts at which a part counts as a minor cause.
const MINOR_SHARE: f64 = 0.1;
const ODDS_FOR_SOLE_CAUSE: f64 = 20.0;
const ODDS_FOR_ANOTHER_CAUSE: f64 = 100.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeats {
    pub of_passed: Tally,
    pub of_failed: Tally,
    pub errors: u32,
}

/// How much of a case's flipping the repeated part explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Explains {
    All,
    Some,
    Nothing,
    /// It flips, and more repeats would say whether anything else does.
    AtLeastSome,
    Unknown,
}

impl Repeats {
    pub fn verdicts(&self) -> u32 {
        self.of_passed.trials() + self.of_failed.trials()
    }

    pub fn changed(&self) -> u32 {
        self.of_passed.fails + self.of_failed.passes
    }

    pub(super) fn record(&mut self, was: Outcome, now: Outcome) {
        self.errors += u32::from(now == Outcome::Error);
        if was == Outcome::Pass { &mut self.of_passed } else { &mut self.of_failed }.record(now);
    }

    pub(super) fn explains(&self) -> Explains {
        let (changed, kept) = (self.changed(), self.verdicts() - self.changed());
        let log_odds = f64::from(changed) * (0.5 / MINOR_SHARE).ln()
            + f64::from(kept) * (0.5 / (1.0 - MINOR_SHARE)).ln();
        // A rare outcome shows only in the repeats of one side, so both need their share.
        let is_paired = self.of_passed.trials().min(self.of_failed.trials()) * 3 >= self.verdicts();
        match (is_paired && log_odds <= -ODDS_FOR_ANOTHER_CAUSE.ln(), changed) {
            (true, 0) => Explains::Nothing,
            (true, _) => Explains::Some,
            (false, 0) => Explains::Unknown,
            _ if log_odds >= ODDS_FOR_SOLE_CAUSE.ln() => Explains::All,
            _ => Explains::AtLeastSome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explains([passes, fails]: [u32; 2], of_failed: [u32; 2]) -> Explains {
        let of_failed = Tally { passes: of_failed[0], fails: of_failed[1] };
        Repeats { of_passed: Tally { passes, fails }, of_failed, errors: 0 }.explains()
    }

    #[test]
    fn clear_evidence_ends_the_test_early_and_thin_evidence_never_does() {
        assert_eq!(explains([0, 1], [1, 0]), Explains::All);
        assert_eq!(explains([3, 0], [3, 0]), Explains::All);
        assert_eq!(explains([3, 0], [0, 3]), Explains::Unknown);
        assert_eq!(explains([4, 0], [0, 4]), Explains::Nothing);
        assert_eq!(explains([12, 0], [0, 0]), Explains::Unknown);
        assert_eq!(explains([3, 0], [1, 2]), Explains::AtLeastSome);
        assert_eq!(explains([6, 0], [1, 5]), Explains::Some);
    }
}
