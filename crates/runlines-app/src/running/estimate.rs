use std::collections::BTreeMap;

use runlines_core::suite::{Case, Suite};
use runlines_engine::event::Party;
use runlines_engine::run::Plan;
use runlines_engine::trial::most_calls;

/// What a run would play, and the most calls that it could take before any retry.
pub struct Estimate {
    pub suite: Suite,
    pub plan: Plan,
}

impl Estimate {
    pub fn trials(&self) -> u64 {
        self.plan.trial_count(&self.suite.cases)
    }

    pub fn calls(&self) -> u64 {
        self.calls_by_party().into_values().fold(0, u64::saturating_add)
    }

    /// For one trial of `case`.
    pub fn calls_of(&self, case: &Case) -> u64 {
        most_calls(&self.suite, case).iter().map(|(_, most)| most).sum()
    }

    pub fn calls_by_party(&self) -> BTreeMap<Party, u64> {
        let Self { suite, plan } = self;
        let mut calls = BTreeMap::<Party, u64>::new();
        for (place, case) in suite.cases.iter().enumerate() {
            for (party, most) in most_calls(suite, case).into_iter().filter(|(_, most)| *most > 0) {
                let sum = calls.entry(party).or_default();
                *sum = sum.saturating_add(most.saturating_mul(plan.repeats_of(place).into()));
            }
        }
        calls
    }
}
