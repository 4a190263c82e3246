//! The run that is replayed.

use std::collections::{BTreeSet, HashMap, HashSet};

use runlines_core::suite::{CaseId, ReplaySupport, Suite, Target};

use crate::event::{Entry, Event, Party};
use crate::journal::JournalError;
use crate::models_of;
use crate::run::StoredRun;
use crate::trial::Trial;

pub struct Replay {
    run: StoredRun,
    places: HashMap<CaseId, usize>,
}

impl Replay {
    pub fn new(run: StoredRun) -> Self {
        let places = run.suite.cases.iter().map(|case| case.id.clone()).zip(0..).collect();
        Self { run, places }
    }

    /// Refuses an agent whose model calls are not in the recording, since it would make them again.
    /// Gives the variables that led its calls to the proxy.
    pub(crate) fn check(&self, suite: &Suite) -> Result<BTreeSet<String>, String> {
        let mut variables = BTreeSet::new();
        if !is_captured(&suite.target) {
            return Ok(variables);
        }
        let ids: HashSet<_> = suite.cases.iter().map(|case| &case.id).collect();
        let (mut has_calls, mut went_around) = (false, false);
        for trial in self.run.trials() {
            let is_played = ids.contains(&trial.case.id);
            if has_calls && !is_played {
                continue;
            }
            for entry in self.run.history(trial.id).map_err(|error| error.to_string())? {
                match entry.event {
                    Event::Called(call) => {
                        has_calls |= call.party == Party::Target && call.raw.is_some();
                        variables.extend(call.raw.and_then(|raw| raw.variable));
                    }
                    Event::TargetSaid { reported: Some(_), .. } => went_around |= is_played,
                    _ => {}
                }
            }
        }
        let why = match (has_calls, went_around) {
            (true, false) => return Ok(variables),
            (true, true) => "the agent reported model calls that did not pass through capture",
            (false, _) => "no model call of the agent passed through capture",
        };
        Err(format!(
            "--replay cannot answer for the agent, since in the recorded run {why}\n\
             Let its SDK take its address from a variable such as OPENAI_BASE_URL, and record \
             again. If the agent calls no model, set `capture: false`, and it runs live."
        ))
    }

    /// The roles whose replies a replay of `suite` serves, and those that it runs live.
    pub fn roles(suite: &Suite) -> [Vec<Party>; 2] {
        let models = models_of(suite).into_iter().filter(|(_, model)| !model.is_fake());
        let captured = is_captured(&suite.target).then_some(Party::Target);
        let mut replayed: Vec<_> =
            captured.into_iter().chain(models.map(|(party, _)| party)).collect();
        replayed.dedup();
        let is_live = suite.target.facts().replay == ReplaySupport::Live;
        [replayed, Vec::from_iter(is_live.then_some(Party::Target))]
    }

    /// The events of the same repeat of the same case. A further repeat has none: one reply served
    /// several times would make any agent look stable.
    pub(super) fn history_of(&self, trial: &Trial) -> Result<Vec<Entry>, JournalError> {
        let mut trials =
            self.places.get(&trial.case.id).into_iter().flat_map(|&p| self.run.trials_of(p));
        let same = trials.find(|other| other.repetition == trial.repetition);
        same.map_or(Ok(Vec::new()), |same| self.run.history(same.id))
    }
}

fn is_captured(target: &Target) -> bool {
    target.facts().replay == ReplaySupport::Captured
}
