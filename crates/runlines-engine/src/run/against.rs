//! A run that is gated on a baseline, and the stages of an adaptive one.

use runlines_core::stats::gate;
use serde::{Deserialize, Serialize};

use super::{Baseline, Plan, StoredRun};
use crate::journal::{JournalError, Progress};

/// Kept in the journal, so that the verdict needs no other file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Against {
    pub baseline: Baseline,
    /// The most trials of a case, if they are spent in stages.
    pub adaptive: Option<u32>,
}

impl StoredRun {
    /// How many of each case's first trials a rate may count.
    pub fn rated_repeats(&self) -> u32 {
        let most = self.header.against.as_ref().and_then(|against| against.adaptive);
        most.map_or(u32::MAX, gate::unbiased_trials)
    }

    /// What an adaptive run has shown, or still needs. `None` for any other run.
    pub fn adaptive_plan(&self) -> Result<Option<gate::Plan>, JournalError> {
        let Some(Against { baseline, adaptive: Some(most) }) = &self.header.against else {
            return Ok(None);
        };
        let mut outcomes = vec![Vec::new(); self.suite.cases.len()];
        for (place, outcomes) in outcomes.iter_mut().enumerate() {
            for trial in self.trials_of(place) {
                let Progress::Finished(verdict) = self.progress(trial.id)? else { break };
                outcomes.push(verdict.outcome);
            }
        }
        let cases = self.suite.cases.iter().zip(&outcomes);
        let cases = cases.map(|(case, outcomes)| gate::Progress {
            baseline: baseline.tally(&case.id),
            outcomes,
        });
        Ok(Some(gate::plan(&cases.collect::<Vec<_>>(), *most)))
    }

    /// The plan with the next stage added. Every trial of the present one must have finished.
    pub(super) fn next_stage(&self) -> Result<Option<Plan>, JournalError> {
        let Some(gate::Plan::Run(further)) = self.adaptive_plan()? else { return Ok(None) };
        let repeats = further.iter().enumerate();
        let repeats = repeats.map(|(place, further)| self.plan.repeats_of(place) + further);
        Ok(Some(Plan::ByCase(repeats.collect())))
    }
}
