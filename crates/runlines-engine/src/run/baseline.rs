//! What the gate needs of a run, small enough to commit. It holds no conversation.

use std::collections::BTreeMap;

use runlines_core::Outcome;
use runlines_core::is_default;
use runlines_core::stats::Tally;
use runlines_core::suite::CaseId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::StoredRun;
use crate::journal::JournalError;

const VERSION: u64 = 1;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scores {
    pub passes: u32,
    pub fails: u32,
    /// Trials without a verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors: u32,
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
    /// Of an adaptive run it takes the first stage, since later trials would bias it.
    pub fn of(run: &StoredRun) -> Result<Self, JournalError> {
        let cases = run.suite.cases.iter().enumerate();
        let cases = cases.map(|(place, case)| Ok((case.id.clone(), Scores::of(run, place)?)));
        let has_fake = crate::models_of(&run.suite).iter().any(|(_, model)| model.is_fake());
        Ok(Self {
            baseline_version: VERSION,
            suite: run.suite.name.clone(),
            run_id: run.header.id.clone(),
            fake: has_fake || run.suite.target == runlines_core::suite::Target::Mock,
            cases: cases.collect::<Result<_, JournalError>>()?,
        })
    }

    pub fn read(text: &str) -> Result<Self, BaselineError> {
        match serde_json::from_str::<Value>(text)?["baseline_version"].as_u64() {
            Some(VERSION) => Ok(serde_json::from_str(text)?),
            Some(newer) if newer > VERSION => Err(BaselineError::Newer(newer)),
            _ => Err(BaselineError::Foreign),
        }
    }

    /// Empty for a case that it lacks.
    pub fn tally(&self, case: &CaseId) -> Tally {
        self.cases.get(case).map(Scores::tally).unwrap_or_default()
    }
}

impl Scores {
    fn of(run: &StoredRun, place: usize) -> Result<Self, JournalError> {
        let (mut tally, mut errors) = (Tally::default(), 0);
        let mut sums = [Some(0.0); 2];
        for trial in run.trials_of(place).take(run.rated_repeats() as usize) {
            let record = run.record(trial.id)?;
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
        Ok(Self { passes: tally.passes, fails: tally.fails, errors, cost_usd, latency_ms })
    }

    pub fn tally(&self) -> Tally {
        Tally { passes: self.passes, fails: self.fails }
    }
}
