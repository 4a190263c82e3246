//! Spends trials in stages, only while the verdict is in doubt.
//!
//! Every test that can raise an alarm reads a number of trials that was fixed beforehand. The data
//! decide only whether a test is made at all, which cannot add false alarms.

use super::comparison::{CASE_RISK, NAMING_RISK, changes, decide};
use super::evidence::Evidence;
use super::{Change, Comparison, Pair, Verdict};
use crate::Outcome;
use crate::stats::Tally;

/// Of each early stop: the suite after either stage, and any single case.
const EARLY_RISK: f64 = 0.001;
/// The scores from which the suite is still in doubt after the first and the second stage.
const DOUBT_SCORES: [f64; 2] = [1.3, 1.7];
/// A case with a p-value this low gets all its trials at once.
const DOUBT_P_VALUE: f64 = 0.2;

/// One case of a run under way.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Empty for a case that the baseline lacks.
    pub baseline: Tally,
    /// By trial number, not by time of ending, up to the first unfinished trial. An error uses up
    /// its trial.
    pub outcomes: &'a [Outcome],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// Run this many further trials of each case, then ask again.
    Run(Vec<u32>),
    /// The verdict and the changed cases rest on every trial; the rates, the difference and the
    /// detectable drop on the [`unbiased_trials`]. `None` if those leave no case to compare.
    Done(Option<Comparison>),
}

/// How many of each case's first trials run whatever happens. Later trials run because of what
/// these showed, so a reported rate that counted them would be biased.
pub fn unbiased_trials(most_trials: u32) -> u32 {
    most_trials.div_ceil(5).max(2).min(most_trials)
}

/// What to do next, with at most `most_trials` for each case.
///
/// The stages are replayed from the start, so a run that was cut off anywhere gets the same plan.
pub fn plan(cases: &[Progress], most_trials: u32) -> Plan {
    let mut stages = Stages { cases, most_trials, granted: vec![0; cases.len()] };
    match stages.replay() {
        Some((verdict, changed)) => {
            let unbiased = stages.pairs(|_| unbiased_trials(most_trials));
            Plan::Done(Comparison::measured(&unbiased, verdict, changed))
        }
        None => Plan::Run(stages.missing().collect()),
    }
}

struct Stages<'a> {
    cases: &'a [Progress<'a>],
    most_trials: u32,
    granted: Vec<u32>,
}

impl Stages<'_> {
    /// `None` as soon as a granted trial is missing.
    fn replay(&mut self) -> Option<(Verdict, Vec<Change>)> {
        let first = unbiased_trials(self.most_trials);
        self.granted.fill(first);
        for (depth, doubt_score) in [first, first.saturating_mul(2)].into_iter().zip(DOUBT_SCORES) {
            if depth >= self.most_trials {
                break;
            }
            self.grant(0..self.cases.len(), depth)?;
            if let Some(verdict) = self.look(depth, doubt_score)? {
                return Some((verdict, self.early_changes(verdict)));
            }
        }
        self.grant(0..self.cases.len(), self.most_trials)?;
        Some(decide(&self.pairs(|_| self.most_trials)))
    }

    /// The verdict after `depth` trials of every case, unless it is in doubt.
    fn look(&mut self, depth: u32, doubt_score: f64) -> Option<Option<Verdict>> {
        let pairs = self.pairs(|_| depth);
        let (drop, rise) = (Evidence::of_drop(&pairs), Evidence::of_rise(&pairs));
        if drop.suite_moved(EARLY_RISK) {
            return Some(Some(Verdict::Worse));
        }
        let suite_rose = rise.suite_moved(EARLY_RISK);
        let unseen = (0..pairs.len()).filter(|&case| !pairs[case].is_comparable());
        let rising = rise.cases_below(DOUBT_P_VALUE).filter(|_| !suite_rose);
        self.grant(drop.cases_below(DOUBT_P_VALUE).chain(rising).chain(unseen), self.most_trials)?;

        let followed = self.pairs(|case| self.granted[case]);
        let (case_drop, case_rise) = (Evidence::of_drop(&followed), Evidence::of_rise(&followed));
        let is_proven = |evidence: &Evidence| {
            let mut cases = evidence.cases_below(EARLY_RISK / pairs.len() as f64);
            cases.any(|case| self.granted[case] == self.most_trials)
        };
        let is_in_doubt = |suite: &Evidence, cases: &Evidence| {
            suite.score >= doubt_score || cases.cases_moved(CASE_RISK).next().is_some()
        };
        Some(if is_proven(&case_drop) {
            Some(Verdict::Worse)
        } else if is_in_doubt(&drop, &case_drop) {
            None
        } else if suite_rose || (rise.rate_agrees && is_proven(&case_rise)) {
            Some(Verdict::Better)
        } else if is_in_doubt(&rise, &case_rise) {
            None
        } else {
            Some(Verdict::NoChange)
        })
    }

    /// What the cases that stopped early could have shown is unknown, so all share the risk alike.
    fn early_changes(&self, verdict: Verdict) -> Vec<Change> {
        let pairs = self.pairs(|case| self.granted[case]);
        let (drop, rise) = (Evidence::of_drop(&pairs), Evidence::of_rise(&pairs));
        let level = |of| if verdict == of { NAMING_RISK } else { EARLY_RISK } / pairs.len() as f64;
        let worse = drop.cases_below(level(Verdict::Worse));
        changes(&pairs, worse, rise.cases_below(level(Verdict::Better)))
    }

    /// More trials of a case that the baseline lacks would settle nothing.
    fn grant(&mut self, cases: impl Iterator<Item = usize>, trials: u32) -> Option<()> {
        for case in cases.filter(|&case| self.cases[case].baseline.trials() > 0) {
            self.granted[case] = self.granted[case].max(trials);
        }
        self.missing().all(|trials| trials == 0).then_some(())
    }

    fn missing(&self) -> impl Iterator<Item = u32> {
        let made = self.cases.iter().map(|case| case.outcomes.len().try_into().unwrap_or(u32::MAX));
        self.granted.iter().zip(made).map(|(granted, made)| granted.saturating_sub(made))
    }

    fn pairs(&self, depth: impl Fn(usize) -> u32) -> Vec<Pair> {
        let pair = |(case, progress): (usize, &Progress)| Pair {
            baseline: progress.baseline,
            candidate: progress.outcomes.iter().copied().take(depth(case) as usize).collect(),
        };
        self.cases.iter().enumerate().map(pair).collect()
    }
}
