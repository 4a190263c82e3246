use std::collections::BTreeSet;
use std::io;

use runlines_core::stats::gate::{Change, Verdict};
use runlines_core::suite::CaseId;
use runlines_core::verdict::{Compared, Exit, RunVerdict};
use runlines_engine::run::{Baseline, Scores, StoredRun, Totals};
use serde::Serialize;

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
    pub(super) changed: Vec<Changed>,
    /// The new or reworded cases that fail.
    pub(super) new_failures: Vec<CaseId>,
    /// The cases that have a verdict on one side alone. A reworded one is only in the candidate.
    pub(super) only_in_baseline: Vec<CaseId>,
    pub(super) only_in_candidate: Vec<CaseId>,
    /// The target's mean for a trial.
    pub(super) cost_usd: Option<Shift>,
    pub(super) latency_ms: Option<Shift>,
    pub(super) adaptive: Option<Stages>,
    #[serde(skip)]
    exit: Exit,
    /// Whether `resume` would play further trials.
    #[serde(skip)]
    pub(super) owes_trials: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct Changed {
    #[serde(flatten)]
    pub(super) change: Change<CaseId>,
    /// The prohibitions that it broke, and the baseline is not known to have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) broke: Vec<String>,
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
    /// With a baseline file as the candidate.
    pub fn between(baseline: &Baseline, candidate: &Baseline) -> Self {
        let (ids, verdict) =
            (Vec::from_iter(candidate.cases.keys()), candidate.verdict_against(baseline));
        Self::new([baseline, candidate], &ids, &verdict.compared.unwrap_or_default())
    }

    /// With a run as the candidate, whatever baseline it was made with.
    pub fn of_run(baseline: &Baseline, run: &StoredRun) -> io::Result<Self> {
        let verdict = run.verdict_against(&Totals::of(run)?, Some(baseline));
        Self::with_run(baseline, run, &verdict.compared.unwrap_or_default())
    }

    /// `None` unless the run was made with `--against`.
    pub(crate) fn of(run: &StoredRun, verdict: &RunVerdict) -> io::Result<Option<Self>> {
        let own = run.header.against.as_ref().zip(verdict.compared.as_ref());
        own.map(|(own, compared)| Self::with_run(&own.baseline, run, compared)).transpose()
    }

    fn with_run(baseline: &Baseline, run: &StoredRun, compared: &Compared) -> io::Result<Self> {
        let own = run.header.against.as_ref().filter(|own| own.baseline.run_id == baseline.run_id);
        let adaptive = own.and_then(|own| own.adaptive).map(|most| Stages {
            trials: run.plan.trial_count(&run.suite.cases),
            most_trials: u64::from(most) * run.suite.cases.len() as u64,
            rated_repeats: run.rated_repeats(),
            finished: !compared.has_stages_left,
        });
        let ids: Vec<_> = run.suite.cases.iter().map(|case| &case.id).collect();
        Ok(Self { adaptive, ..Self::new([baseline, &Baseline::of(run)?], &ids, compared) })
    }

    /// `ids` names the cases in the order that `compared` knows them.
    fn new(sides: [&Baseline; 2], ids: &[&CaseId], compared: &Compared) -> Self {
        let ([baseline, candidate], found) = (sides, compared.figures.as_ref());
        let changed = |&Change { case, verdict, tallies }: &Change| {
            let broke = |side: &Baseline| {
                let scores = side.cases.get(ids[case]).filter(|s| s.min_pass_rate.is_none());
                scores.and_then(|scores| scores.broke.clone()).unwrap_or_default()
            };
            let broke = broke(candidate).difference(&broke(baseline)).cloned().collect();
            Changed { change: Change { case: ids[case].clone(), verdict, tallies }, broke }
        };
        let is_new = |(id, scores): &(&CaseId, &Scores)| {
            scores.tally().trials() > 0 && baseline.case(id, scores.wording.as_deref()).is_none()
        };
        let decided = |side: &'_ Baseline| -> BTreeSet<CaseId> {
            let cases = side.cases.iter().filter(|(_, scores)| scores.tally().trials() > 0);
            cases.map(|(id, _)| id.clone()).collect()
        };
        Self {
            verdict: compared.verdict,
            baseline: Side::of(baseline, found.map(|found| found.baseline_rate)),
            candidate: Side::of(candidate, found.map(|found| found.candidate_rate)),
            compared_cases: found.map_or(0, |found| found.cases),
            difference: found.map(|found| found.difference),
            interval: found.map(|found| found.interval),
            detectable_drop: found.and_then(|found| found.detectable_drop),
            changed: compared.changed.iter().map(changed).collect(),
            new_failures: compared.new_failures.iter().map(|place| ids[*place].clone()).collect(),
            only_in_baseline: decided(baseline).difference(&decided(candidate)).cloned().collect(),
            only_in_candidate: candidate
                .cases
                .iter()
                .filter(is_new)
                .map(|(id, _)| id.clone())
                .collect(),
            cost_usd: Shift::of(sides, |scores| scores.cost_usd),
            latency_ms: Shift::of(sides, |scores| scores.latency_ms),
            adaptive: None,
            exit: compared.status.into(),
            owes_trials: compared.further.iter().any(|trials| *trials > 0),
        }
    }

    /// Whether the case is new or reworded.
    pub(crate) fn is_new(&self, case: &CaseId) -> bool {
        self.only_in_candidate.binary_search(case).is_ok()
    }

    pub(crate) fn knows_cost(&self) -> bool {
        self.cost_usd.is_some()
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }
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
