//! A sequential test on repeats of passed and failed trials, taken in pairs.
//!
//! If the repeated part causes no flips, no repeat changes its verdict. If it causes all, every
//! trial fails at one rate when it is repeated. If something else matters too, some trials fail
//! far more often than others.

use runlines_core::Outcome;
use runlines_core::stats::Tally;
use serde::{Deserialize, Serialize};

/// The odds for two rates against one: to stop with either answer, and to name two after the last
/// round.
const ODDS_FOR_ONE_RATE: f64 = 1.0 / 5.0;
const ODDS_FOR_TWO_RATES: f64 = 60.0;
const LAST_ODDS_FOR_TWO_RATES: f64 = 10.0;

/// The shares of trials that may have the higher of two rates.
const HIGH_SHARES: [f64; 5] = [0.15, 0.35, 0.5, 0.65, 0.85];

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
}

pub(super) struct RepeatTest {
    pub(super) repeats: Repeats,
    /// Each trial's own verdict and those of its repeats.
    failed: Vec<Tally>,
    passed: Vec<Tally>,
    /// So many rounds without a change clear the part.
    steady_rounds: u32,
}

impl RepeatTest {
    pub(super) fn new(failed: usize, passed: usize, steady_rounds: u32) -> Self {
        Self {
            repeats: Repeats::default(),
            failed: vec![Tally { passes: 0, fails: 1 }; failed],
            passed: vec![Tally { passes: 1, fails: 0 }; passed],
            steady_rounds,
        }
    }

    /// The places of the failed and the passed trial to repeat in `round`, from 0. Once the part is
    /// known to flip, the failed trial is the likeliest to have another cause.
    pub(super) fn pair(&self, round: usize) -> [(Outcome, usize); 2] {
        let rate = |place: &usize| {
            let tally = self.failed[*place];
            f64::from(tally.fails + 1) / f64::from(tally.trials() + 2)
        };
        let likeliest = (0..self.failed.len()).rev().max_by(|a, b| rate(a).total_cmp(&rate(b)));
        let failed = likeliest.filter(|_| self.repeats.changed() > 0);
        [
            (Outcome::Fail, failed.unwrap_or(round % self.failed.len())),
            (Outcome::Pass, round % self.passed.len()),
        ]
    }

    pub(super) fn record(&mut self, (was, place): (Outcome, usize), now: Outcome) {
        let Repeats { of_passed, of_failed, errors } = &mut self.repeats;
        let (all, one) = match was {
            Outcome::Pass => (of_passed, &mut self.passed[place]),
            _ => (of_failed, &mut self.failed[place]),
        };
        *errors += u32::from(now == Outcome::Error);
        all.record(now);
        one.record(now);
    }

    pub(super) fn explains(&self, is_last_round: bool) -> Explains {
        let Repeats { of_passed, of_failed, .. } = self.repeats;
        if self.repeats.changed() == 0 {
            // A rare outcome shows only in the repeats of one side, so both need their share.
            let is_steady = of_passed.trials().min(of_failed.trials()) >= self.steady_rounds;
            return if is_steady { Explains::Nothing } else { Explains::Unknown };
        }
        let enough = if is_last_round { LAST_ODDS_FOR_TWO_RATES } else { ODDS_FOR_TWO_RATES };
        match self.odds_for_two_rates() {
            odds if odds >= enough => Explains::Some,
            odds if odds <= ODDS_FOR_ONE_RATE => Explains::All,
            _ => Explains::AtLeastSome,
        }
    }

    /// Each side is the mean chance of what was seen, over a grid of rates. Two rates are at least
    /// a half apart, and are not 0 and 1, under which nothing would have changed.
    fn odds_for_two_rates(&self) -> f64 {
        let at = |rate: f64, Tally { passes, fails }: Tally| {
            rate.powf(fails.into()) * (1.0 - rate).powf(passes.into())
        };
        let chance = |low, high, share: f64| -> f64 {
            let trials = self.failed.iter().chain(&self.passed);
            trials.map(|tally| share * at(high, *tally) + (1.0 - share) * at(low, *tally)).product()
        };
        let one = (1..20).map(|n| f64::from(n) / 20.0).map(|rate| chance(rate, rate, 0.0));
        let tenths = (0..=5).flat_map(|low| (low + 5..=10).map(move |high| (low, high)));
        let two = tenths.filter(|pair| *pair != (0, 10)).flat_map(|(low, high)| {
            HIGH_SHARES.map(|share| chance(f64::from(low) / 10.0, f64::from(high) / 10.0, share))
        });
        mean(two) / mean(one)
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often of 300 each answer is given, when `rate` draws how often a trial's repeats fail.
    fn shares(rate: impl Fn(&mut fastrand::Rng) -> f64, wanted: &[Explains]) -> usize {
        let mut dice = fastrand::Rng::with_seed(1);
        let mut case = || {
            let rates = Vec::from_iter((0..10).map(|_| rate(&mut dice)));
            let (failed, passed): (Vec<_>, Vec<_>) =
                rates.into_iter().partition(|rate| dice.f64() < *rate);
            failed.first().and(passed.first())?;
            let mut test = RepeatTest::new(failed.len(), passed.len(), 7);
            (0..12).find_map(|round| {
                for (trial, rates) in test.pair(round).into_iter().zip([&failed, &passed]) {
                    let fails = dice.f64() < rates[trial.1];
                    test.record(trial, if fails { Outcome::Fail } else { Outcome::Pass });
                }
                let explains = test.explains(round == 11);
                let is_open = matches!(explains, Explains::Unknown | Explains::AtLeastSome);
                (!is_open || round == 11).then_some(explains)
            })
        };
        let answers = std::iter::repeat_with(&mut case).flatten().take(300);
        answers.filter(|answer| wanted.contains(answer)).count()
    }

    #[test]
    fn one_rate_is_told_from_two_and_from_no_change() {
        for rate in [0.2, 0.5, 0.8] {
            let right = shares(|_| rate, &[Explains::All, Explains::AtLeastSome]);
            assert!(right >= 285, "{right} of 300 at {rate}");
        }
        for (low, high) in [(0.25, 1.0), (0.15, 0.85)] {
            let right =
                shares(|dice| if dice.f64() < 0.35 { high } else { low }, &[Explains::Some]);
            assert!(right >= 225, "{right} of 300 at {low} and {high}");
        }
        assert_eq!(shares(|dice| dice.bool().into(), &[Explains::Nothing]), 300);
    }

    #[test]
    fn repeats_of_one_side_alone_never_clear_a_part() {
        let mut test = RepeatTest::new(1, 1, 4);
        for _ in 0..12 {
            test.record((Outcome::Pass, 0), Outcome::Pass);
            test.record((Outcome::Fail, 0), Outcome::Error);
        }
        assert_eq!(test.explains(true), Explains::Unknown);
    }
}
