use std::io;

use runlines_core::stats::gate::{self, Change, Comparison, Pair, Verdict};
use runlines_core::suite::CaseId;
use runlines_engine::run::{Baseline, Scores, StoredRun};
use serde::Serialize;

use crate::Exit;

/// Its keys stand at the top of the JSON of both `compare` and `run --against`.
#[derive(Debug, Serialize)]
pub struct Gate {
    /// `None` if no case can be compared, or an adaptive run has stages to go.
    pub verdict: Option<Verdict>,
    pub(super) baseline: Side,
    pub(super) candidate: Side,
    pub(super) compared_cases: usize,
    pub(super) difference: Option<f64>,
    pub(super) interval: Option<[f64; 2]>,
    pub(super) detectable_drop: Option<f64>,
    pub(super) changed: Vec<Change<CaseId>>,
    /// The cases that have a verdict on one side alone.
    pub(super) only_in_baseline: Vec<CaseId>,
    pub(super) only_in_candidate: Vec<CaseId>,
    /// The target's mean for a trial.
    pub(super) cost_usd: Option<Shift>,
    pub(super) latency_ms: Option<Shift>,
    pub(super) adaptive: Option<Stages>,
}

#[derive(Debug, Serialize)]
pub(super) struct Side {
    pub(super) run_id: String,
    pub(super) pass_rate: Option<f64>,
    /// Trials without a verdict, which are in no rate.
    pub(super) errors: u64,
    pub(super) fake: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct Shift {
    pub(super) baseline: f64,
    pub(super) candidate: f64,
    difference: f64,
}

#[derive(Debug, Serialize)]
pub(super) struct Stages {
    pub(super) trials: u64,
    pub(super) most_trials: u64,
    /// How many of each case's trials the rates count.
    pub(super) rated_repeats: u32,
    pub(super) finished: bool,
}

impl Gate {
    pub fn between(baseline: &Baseline, candidate: &Baseline) -> Self {
        let pair = |(id, scores): (&CaseId, &Scores)| Pair {
            baseline: baseline.tally(id),
            candidate: scores.tally(),
        };
        let comparison = gate::compare(&candidate.cases.iter().map(pair).collect::<Vec<_>>());
        Self::new([baseline, candidate], &Vec::from_iter(candidate.cases.keys()), comparison)
    }

    /// `None` unless the run was made with `--against`.
    pub(crate) fn of(run: &StoredRun) -> io::Result<Option<Self>> {
        let Some(against) = &run.header.against else { return Ok(None) };
        let candidate = Baseline::of(run)?;
        let Some((plan, most)) = run.adaptive_plan()?.zip(against.adaptive) else {
            return Ok(Some(Self::between(&against.baseline, &candidate)));
        };
        let stages = Stages {
            trials: run.plan.trial_count(&run.suite.cases),
            most_trials: u64::from(most) * run.suite.cases.len() as u64,
            rated_repeats: run.rated_repeats(),
            finished: matches!(plan, gate::Plan::Done(_)),
        };
        let comparison = if let gate::Plan::Done(comparison) = plan { comparison } else { None };
        let ids: Vec<_> = run.suite.cases.iter().map(|case| &case.id).collect();
        let gate = Self::new([&against.baseline, &candidate], &ids, comparison);
        Ok(Some(Self { adaptive: Some(stages), ..gate }))
    }

    /// `ids` names the cases in the order that `comparison` knows them.
    fn new(sides: [&Baseline; 2], ids: &[&CaseId], comparison: Option<Comparison>) -> Self {
        let comparison = comparison.map(|found| found.named(|place| ids[place].clone()));
        let ([baseline, candidate], found) = (sides, comparison.as_ref());
        Self {
            verdict: found.map(|found| found.verdict),
            baseline: Side::of(baseline, found.map(|found| found.baseline_rate)),
            candidate: Side::of(candidate, found.map(|found| found.candidate_rate)),
            compared_cases: found.map_or(0, |found| found.cases),
            difference: found.map(|found| found.difference),
            interval: found.map(|found| found.interval),
            detectable_drop: found.and_then(|found| found.detectable_drop),
            changed: comparison.map(|found| found.changed).unwrap_or_default(),
            only_in_baseline: only_in(baseline, candidate),
            only_in_candidate: only_in(candidate, baseline),
            cost_usd: Shift::of(sides, |scores| scores.cost_usd),
            latency_ms: Shift::of(sides, |scores| scores.latency_ms),
            adaptive: None,
        }
    }

    pub fn exit(&self) -> Exit {
        match self.verdict {
            Some(Verdict::Worse) => Exit::AgentFailed,
            Some(_) if self.candidate.errors == 0 => Exit::Holds,
            _ => Exit::Incomplete,
        }
    }

    pub(crate) fn broken_cases(&self) -> impl Iterator<Item = &CaseId> {
        let worse = self.changed.iter().filter(|changed| changed.verdict == Verdict::Worse);
        worse.map(|changed| &changed.case)
    }
}

fn only_in(one: &Baseline, other: &Baseline) -> Vec<CaseId> {
    let is_alone = |id: &&CaseId| one.tally(id).trials() > 0 && other.tally(id).trials() == 0;
    one.cases.keys().filter(is_alone).cloned().collect()
}

impl Side {
    fn of(run: &Baseline, pass_rate: Option<f64>) -> Self {
        let errors = run.cases.values().map(|scores| u64::from(scores.errors)).sum();
        Self { run_id: run.run_id.clone(), pass_rate, errors, fake: run.fake }
    }
}

impl Shift {
    /// Over the cases that show the figure on both sides.
    fn of([old, new]: [&Baseline; 2], figure: fn(&Scores) -> Option<f64>) -> Option<Self> {
        let both = |(id, scores)| figure(old.cases.get(id)?).zip(figure(scores));
        let (before, after): (Vec<_>, Vec<_>) = new.cases.iter().filter_map(both).unzip();
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let (baseline, candidate) = (mean(&before), mean(&after));
        (!before.is_empty()).then_some(Self {
            baseline,
            candidate,
            difference: candidate - baseline,
        })
    }
}
