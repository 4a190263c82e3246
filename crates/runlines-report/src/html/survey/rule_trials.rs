//! The conversations that broke, kept or did not decide each rule.

use std::collections::{BTreeMap, BTreeSet};

use runlines_core::suite::CaseId;
use runlines_engine::run::RuleState;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde_json::{Value, json};

const SHOWN_CASES: usize = 6;

#[derive(Clone, Default)]
pub(super) struct RuleTrials(BTreeMap<String, BTreeMap<RuleState, Group>>);

#[derive(Clone, Default)]
struct Group {
    trials: BTreeSet<TrialId>,
    /// The first few, each with its first such trial.
    examples: BTreeMap<CaseId, TrialId>,
}

impl RuleTrials {
    pub(super) fn add(&mut self, trial: &Trial, record: &TrialRecord) {
        for rule in &trial.case.rules {
            let state = RuleState::of(&trial.case, record, &rule.id);
            let group = self.0.entry(rule.id.clone()).or_default().entry(state).or_default();
            group.trials.insert(trial.id);
            let first = group.examples.entry(trial.case.id.clone()).or_insert(trial.id);
            *first = trial.id.min(*first);
            if group.examples.len() > SHOWN_CASES {
                group.examples.pop_last();
            }
        }
    }

    pub(super) fn has(&self, rule: &str, state: RuleState, trial: TrialId) -> bool {
        let group = self.0.get(rule).and_then(|groups| groups.get(&state));
        group.is_some_and(|group| group.trials.contains(&trial))
    }

    /// The trials that `view` links to.
    pub(super) fn cited(&self) -> impl Iterator<Item = TrialId> {
        let groups = self.0.values().flatten();
        let reached = groups.filter(|(state, _)| **state != RuleState::Unreached);
        reached.flat_map(|(_, group)| group.examples.values().copied())
    }

    pub(super) fn view(&self) -> Value {
        let group = |(state, Group { trials, examples }): (&RuleState, &Group)| json!({"state": state, "trials": trials.len(), "examples": Vec::from_iter(examples)});
        self.0.iter().map(|(id, groups)| (id, Value::from_iter(groups.iter().map(group)))).collect()
    }
}
