use std::collections::BTreeMap;

use runlines_core::stats::Flip;
use runlines_core::suite::{CaseId, Suite, Target};
use runlines_engine::event::Party;
use runlines_engine::run::StoredRun;
use runlines_engine::trial::most_calls;

use super::investigation::{Investigation, NEW_CONVERSATIONS};
use super::suspect::Suspect;
use super::tester::REVIEWED_TRIALS;
use super::{Blame, CaseBlame};
use crate::{Experiment, ExperimentFolder, LabError};

/// The most pairs of repeats for the judge, and again for the agent.
pub const DEFAULT_ROUNDS: u32 = 12;

/// The cases of a run that flip.
pub struct Suspects(Vec<Suspect>);

impl Blame {
    pub fn folder(run: &StoredRun) -> ExperimentFolder {
        ExperimentFolder::below(&run.dir, "blame")
    }

    /// The cases whose source was found.
    pub fn flips(&self) -> BTreeMap<CaseId, Flip> {
        let flip = |CaseBlame { case, source, reason, .. }: &CaseBlame| {
            Some((case.clone(), Flip { source: (*source)?, reason: reason.clone() }))
        };
        self.cases.iter().filter_map(flip).collect()
    }
}

impl Suspects {
    pub fn of(run: &StoredRun) -> Result<Self, LabError> {
        let places = 0..run.suite.cases.len();
        let suspects = places.filter_map(|place| Suspect::at(run, place).transpose());
        Ok(Self(suspects.collect::<Result<_, _>>()?))
    }

    /// How many need experiments.
    pub fn open_cases(&self) -> usize {
        self.open().count()
    }

    /// Before any retry. A turn of a target that runs its own code counts as one.
    pub fn most_calls(&self, suite: &Suite, rounds: u32) -> u64 {
        let of_case = |suspect: &Suspect| {
            let calls = most_calls(suite, &suspect.case);
            let of = |party| calls.iter().find(|(of, _)| *of == party).map_or(0, |(_, most)| *most);
            let repeats = 2 * u64::from(rounds);
            let judge = u64::from(!suspect.failed_by_judge.is_empty()) * of(Party::Grader);
            if suspect.user_is_steady() || suite.target == Target::Absent {
                return repeats.saturating_mul(judge);
            }
            let whole: u64 = calls.iter().map(|(_, most)| most).sum();
            let repeated = repeats.saturating_mul(judge + of(Party::Target) + of(Party::Grader));
            repeated.saturating_add(u64::from(NEW_CONVERSATIONS) * whole + REVIEWED_TRIALS as u64)
        };
        self.open().map(of_case).fold(0, u64::saturating_add)
    }

    /// What is known without a call.
    pub fn by_records(self) -> Blame {
        let cases = self.0.into_iter().map(|suspect| suspect.finding).collect();
        Blame { cases, ..Blame::default() }
    }

    /// If `lab` is stopped, the cases that are still open say so.
    pub async fn investigate(&self, lab: &Experiment, rounds: u32) -> Result<Blame, LabError> {
        let cases = lab.each(&self.0, |suspect| async move {
            match suspect.finding.clone() {
                finding if finding.source.is_some() => Ok(finding),
                finding => Investigation { lab, suspect, rounds, finding }.conclude().await,
            }
        });
        let cases = cases.await?;
        let stopped = lab.control().stop().map(ToString::to_string);
        Ok(Blame { cases, stopped, spend: lab.spent() })
    }

    fn open(&self) -> impl Iterator<Item = &Suspect> {
        self.0.iter().filter(|suspect| suspect.finding.source.is_none())
    }
}
