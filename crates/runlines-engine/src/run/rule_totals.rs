use runlines_core::checks::Status;
use runlines_core::suite::Case;
use serde::Serialize;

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
        let results =
            || record.results.iter().filter(|result| result.rule.as_ref() == Some(&self.id));
        let is_broken = results().any(|result| result.status == Status::Fail);
        let is_decided = is_broken || has_decided_rule(case, record, &self.id);
        let is_kept = results().any(|result| result.status == Status::Pass && !result.unreached);
        self.conversations += 1;
        self.reached += u32::from(is_broken || (is_decided && is_kept));
        self.broke += u32::from(is_broken);
        self.undecided += u32::from(!is_decided);
        self.untested = self.reached == 0;
    }
}
