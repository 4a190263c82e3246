use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::{Pair, size};

// Chances of a false alarm in each direction. With the adaptive plan's early stops they add up to
// 2.5%, so to 5% for both directions.
const SUITE_RISK: f64 = 0.016;
pub(super) const CASE_RISK: f64 = 0.006;
/// Once a verdict stands, naming its cases can raise no alarm of its own.
pub(super) const NAMING_RISK: f64 = 0.025;

/// Ordered from the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Worse,
    /// A case looks broken, and the trials or the baseline are too few to tell. Only the run's
    /// verdict says so: [`compare`] does not.
    Undecided,
    Better,
    NoChange,
}

/// A case that changed by more than noise explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change<Case = usize> {
    /// Its place in the list that the gate was given, until [`Comparison::named`].
    pub case: Case,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub tallies: Pair,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison<Case = usize> {
    /// A case that broke makes it `Worse`, whatever else improved.
    pub verdict: Verdict,
    /// The cases with a verdict in both runs. Every figure is of these alone.
    pub cases: usize,
    pub baseline_rate: f64,
    pub candidate_rate: f64,
    /// Candidate minus baseline.
    pub difference: f64,
    /// 95%, for the difference on these very cases.
    pub interval: [f64; 2],
    /// Worse cases first. Empty when a slide is too even for any one case to stand out.
    pub changed: Vec<Change<Case>>,
    /// The smallest even fall in pass rate that would have shown four times in five. `None` if
    /// there were too few trials for any to show.
    pub detectable_drop: Option<f64>,
}

/// `None` if no case has a verdict in both runs.
pub fn compare(pairs: &[Pair]) -> Option<Comparison> {
    let (verdict, changed) = decide(pairs);
    Comparison::measured(pairs, verdict, changed)
}

pub(super) fn decide(pairs: &[Pair]) -> (Verdict, Vec<Change>) {
    decide_among(pairs, 1)
}

/// For one of several `comparisons`, which share the risk of a false alarm.
pub(super) fn decide_among(pairs: &[Pair], comparisons: usize) -> (Verdict, Vec<Change>) {
    let [suite_risk, case_risk] = [SUITE_RISK, CASE_RISK].map(|risk| risk / comparisons as f64);
    let (drop, rise) = (Evidence::of_drop(pairs), Evidence::of_rise(pairs));
    let moved = |evidence: &Evidence| {
        evidence.cases_moved(case_risk).next().is_some() || evidence.suite_moved(suite_risk)
    };
    let (verdict, drop_risk, rise_risk) = if moved(&drop) {
        (Verdict::Worse, NAMING_RISK, case_risk)
    } else if rise.rate_agrees && moved(&rise) {
        (Verdict::Better, case_risk, NAMING_RISK)
    } else {
        (Verdict::NoChange, case_risk, case_risk)
    };
    (verdict, changes(pairs, drop.cases_moved(drop_risk), rise.cases_moved(rise_risk)))
}

pub(super) fn changes(
    pairs: &[Pair],
    worse: impl Iterator<Item = usize>,
    better: impl Iterator<Item = usize>,
) -> Vec<Change> {
    let named = |verdict| move |case| Change { case, verdict, tallies: pairs[case] };
    worse.map(named(Verdict::Worse)).chain(better.map(named(Verdict::Better))).collect()
}

impl Comparison {
    /// For readers, to whom a case's place means nothing.
    pub fn named<Case>(&self, name: impl Fn(usize) -> Case) -> Comparison<Case> {
        let named =
            |&Change { case, verdict, tallies }| Change { case: name(case), verdict, tallies };
        Comparison {
            verdict: self.verdict,
            cases: self.cases,
            baseline_rate: self.baseline_rate,
            candidate_rate: self.candidate_rate,
            difference: self.difference,
            interval: self.interval,
            changed: self.changed.iter().map(named).collect(),
            detectable_drop: self.detectable_drop,
        }
    }

    pub(super) fn measured(pairs: &[Pair], verdict: Verdict, changed: Vec<Change>) -> Option<Self> {
        let pairs: Vec<Pair> = pairs.iter().copied().filter(Pair::is_comparable).collect();
        if pairs.is_empty() {
            return None;
        }
        let [baseline_rate, candidate_rate] = [0, 1].map(|side| {
            pairs.iter().map(|pair| pair.rates()[side]).sum::<f64>() / pairs.len() as f64
        });
        let (difference, margin) = (candidate_rate - baseline_rate, size::margin(&pairs));
        Some(Self {
            verdict,
            cases: pairs.len(),
            baseline_rate,
            candidate_rate,
            difference,
            interval: [(difference - margin).max(-1.0), (difference + margin).min(1.0)],
            changed,
            detectable_drop: size::detectable_drop(&pairs),
        })
    }
}
