use runlines_core::checks::Status;
use runlines_core::suite::Case;
use serde::{Deserialize, Serialize};

use crate::trial::{TrialRecord, has_decided_rule};

/// What a run's conversations showed about one of the suite's rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RuleTotals {
    pub id: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Those that have begun.
    pub conversations: u32,
    /// Those in which its situation arose, whether they kept the rule or broke it.
    pub reached: u32,
    pub broke: u32,
    /// Those that did not break it, and in which it was not checked to the end.
    pub undecided: u32,
    /// Whether no conversation reached it.
    pub untested: bool,
}

impl RuleTotals {
    /// Adds the rules of `case` that are not in `all` yet.
    pub(super) fn list(all: &mut Vec<Self>, case: &Case) {
        for rule in &case.rules {
            if all.iter().all(|listed| listed.id != rule.id) {
                let (id, description) = (rule.id.clone(), rule.description.clone());
                all.push(Self { id, description, untested: true, ..Self::default() });
            }
        }
    }

    pub(super) fn add(&mut self, case: &Case, record: &TrialRecord) {
        let state = RuleState::of(case, record, &self.id);
        self.conversations += 1;
        self.reached += u32::from(matches!(state, RuleState::Broken | RuleState::Kept));
        self.broke += u32::from(state == RuleState::Broken);
        self.undecided += u32::from(state == RuleState::Undecided);
        self.untested = self.reached == 0;
    }
}

/// What one conversation showed about a rule, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleState {
    Broken,
    Undecided,
    Kept,
    /// Its situation did not arise.
    Unreached,
}

impl RuleState {
    pub fn of(case: &Case, record: &TrialRecord, id: &str) -> Self {
        let results = || record.results.iter().filter(|result| result.rule.as_deref() == Some(id));
        if results().any(|result| result.status == Status::Fail) {
            Self::Broken
        } else if !has_decided_rule(case, record, id) {
            Self::Undecided
        } else if results().any(|result| result.status == Status::Pass && !result.unreached) {
            Self::Kept
        } else {
            Self::Unreached
        }
    }
}
