//! What the gate needs of a run, small enough to commit. It contains no conversation.

use std::collections::{BTreeMap, BTreeSet};

use runlines_core::Outcome;
use runlines_core::checks::CheckResult;
use runlines_core::is_default;
use runlines_core::stats::Tally;
use runlines_core::suite::{Case, CaseId, Suite, Target};
use runlines_core::verdict::{BaselineCase, CaseTotals};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Origin, StoredRun, Totals};
use crate::calls::KeyHasher;
use crate::journal::JournalError;

const VERSION: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    baseline_version: u64,
    pub suite: String,
    pub run_id: String,
    /// Whether a mock or a fake model played any role.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fake: bool,
    pub cases: BTreeMap<CaseId, Scores>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scores {
    pub passes: u32,
    pub fails: u32,
    /// Trials without a verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors: u32,
    /// The prohibitions that it broke. Left out where nothing failed, and in version 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub broke: Option<BTreeSet<String>>,
    /// The case's own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_pass_rate: Option<f64>,
    /// A hash of what the user says and wants, by which a reworded case is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wording: Option<String>,
    /// The target's mean over the trials with a verdict, if each of them shows it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub latency_ms: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("it is no baseline file; `runlines report RUN --format baseline` writes one")]
    Foreign,
    #[error("it has format {0}, and this runlines reads up to {VERSION}; upgrade runlines")]
    Newer(u64),
    #[error("it is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl Baseline {
    /// It counts the rated trials, since further ones would bias it.
    pub fn of(run: &StoredRun) -> Result<Self, JournalError> {
        let swaps = run.swap_gaps()?;
        let cases = run.suite.cases.iter().enumerate().map(|(place, case)| {
            let own = Scores::of(run, place)?;
            let errors = own.errors + own.tally().trials();
            let untested = Scores { errors, wording: own.wording.clone(), ..Scores::default() };
            Ok((case.id.clone(), if swaps.missed_in(case) { untested } else { own }))
        });
        Ok(Self::with_cases(run, cases.collect::<Result<_, JournalError>>()?))
    }

    /// Without cost and latency, for which every trial would have to be read.
    pub fn of_totals(run: &StoredRun, totals: &Totals) -> Self {
        let cases = run.suite.cases.iter().zip(&totals.cases).map(|(case, totals)| {
            let scores = Scores {
                passes: totals.rated.passes,
                fails: totals.rated.fails,
                errors: totals.errors,
                broke: Some(totals.broke.clone()),
                min_pass_rate: case.min_pass_rate,
                wording: run.wording_of(case),
                ..Scores::default()
            };
            (case.id.clone(), scores)
        });
        Self::with_cases(run, cases.collect())
    }

    fn with_cases(run: &StoredRun, cases: BTreeMap<CaseId, Scores>) -> Self {
        Self {
            baseline_version: VERSION,
            suite: run.suite.name.clone(),
            run_id: run.header.id.clone(),
            fake: is_fake(&run.suite),
            cases,
        }
    }

    pub fn read(text: &str) -> Result<Self, BaselineError> {
        match serde_json::from_str::<Value>(text)?["baseline_version"].as_u64() {
            Some(1..=VERSION) => Ok(serde_json::from_str(text)?),
            Some(newer) if newer > VERSION => Err(BaselineError::Newer(newer)),
            _ => Err(BaselineError::Foreign),
        }
    }

    /// `None` if it has no verdict for the case, or the case was worded otherwise.
    pub fn case(&self, id: &CaseId, wording: Option<&str>) -> Option<BaselineCase<'_>> {
        let scores = self.cases.get(id).filter(|scores| scores.tally().trials() > 0)?;
        let is_reworded = scores.wording.as_deref().zip(wording).is_some_and(|(a, b)| a != b);
        let case = BaselineCase { tally: scores.tally(), broke: scores.broke.as_ref() };
        (!is_reworded).then_some(case)
    }
}

pub(super) fn is_fake(suite: &Suite) -> bool {
    suite.target == Target::Mock || crate::models_of(suite).iter().any(|(_, model)| model.is_fake())
}

impl StoredRun {
    /// Whether a mock or a fake model played any role.
    pub fn is_fake(&self) -> bool {
        is_fake(&self.suite)
    }

    /// `None` for recorded conversations, whose words differ from trial to trial.
    pub(super) fn wording_of(&self, case: &Case) -> Option<String> {
        matches!(self.header.origin, Origin::Live | Origin::Replay(_)).then(|| {
            let lines: Vec<_> = case.script.iter().map(|line| line.text()).collect();
            let brief = case.brief.as_ref().map(|brief| {
                [&brief.goal, &brief.persona.description, &brief.persona.instructions]
            });
            let traits = case
                .brief
                .as_ref()
                .map(|brief| (&brief.knows, &brief.persona.language, &brief.persona.behaviours));
            // Stored baselines have the hash without these, so a case that has none must keep it.
            let hash = match traits.filter(|traits| *traits != (&None, &String::new(), &Vec::new()))
            {
                Some(traits) => KeyHasher::of(&(lines, brief, traits)),
                None => KeyHasher::of(&(lines, brief)),
            };
            format!("{:08x}", hash.0 as u32)
        })
    }
}

impl Scores {
    fn of(run: &StoredRun, place: usize) -> Result<Self, JournalError> {
        let (mut tally, mut errors) = (Tally::default(), 0);
        let mut sums = [Some(0.0); 2];
        let mut broke = BTreeSet::new();
        for trial in run.trials_of(place) {
            let record = run.record(trial.id)?;
            broke.extend(record.results.iter().flat_map(CheckResult::broken_prohibitions));
            if trial.repetition > run.rated_repeats() {
                continue;
            }
            let outcome = record.verdict.as_ref().map_or(Outcome::Error, |v| v.outcome);
            tally.record(outcome);
            if outcome == Outcome::Error {
                errors += 1;
                continue;
            }
            let trace = record.trace();
            for (sum, value) in sums.iter_mut().zip([trace.total_cost_usd, trace.total_duration_ms])
            {
                *sum = sum.zip(value).map(|(sum, value)| sum + value);
            }
        }
        let mean = |sum: Option<f64>, scale: f64| {
            let mean = sum.filter(|_| tally.trials() > 0)? / f64::from(tally.trials());
            Some((mean * scale).round() / scale)
        };
        let (cost_usd, latency_ms) = (mean(sums[0], 1e9), mean(sums[1], 10.0));
        let case = &run.suite.cases[place];
        Ok(Self {
            passes: tally.passes,
            fails: tally.fails,
            errors,
            broke: (tally.fails > 0 || !broke.is_empty()).then_some(broke),
            min_pass_rate: case.min_pass_rate,
            wording: run.wording_of(case),
            cost_usd,
            latency_ms,
        })
    }

    pub fn tally(&self) -> Tally {
        Tally { passes: self.passes, fails: self.fails }
    }

    pub(super) fn totals(&self) -> CaseTotals {
        let (tally, broke) = (self.tally(), self.broke.clone().unwrap_or_default());
        CaseTotals { tally, rated: tally, errors: self.errors, broke, ..CaseTotals::default() }
    }
}
