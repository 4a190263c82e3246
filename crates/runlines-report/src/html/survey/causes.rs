//! Failures and errors, grouped by what went wrong.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use runlines_core::checks::{CheckResult, Status};
use runlines_core::suite::CaseId;
use runlines_core::text::excerpt;
use runlines_core::{Outcome, TrialError};
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde_json::{Value, json};

const SHOWN_CAUSES: usize = 12;
const SHOWN_CASES: usize = 6;

/// By title.
#[derive(Clone, Default)]
pub(super) struct Causes(BTreeMap<String, Cause>);

#[derive(Clone, Default)]
struct Cause {
    is_error: bool,
    trials: BTreeSet<TrialId>,
    /// Each with its first such trial.
    cases: BTreeMap<CaseId, TrialId>,
    example: Value,
    shown_by: Option<TrialId>,
}

/// The criterion or rule that a judge was asked about, else the check's name.
pub(super) fn subject_of(result: &CheckResult) -> String {
    let asked = ["criterion", "rule"].iter().find_map(|key| result.details[key].as_str());
    match asked {
        Some(text) if result.details["expect"] == "must_not_hold" => {
            format!("Must not: {}", excerpt(text, 200))
        }
        Some(text) => excerpt(text, 200),
        None => result.check.clone(),
    }
}

impl Causes {
    pub(super) fn add_failure(&mut self, trial: &Trial, record: &TrialRecord) {
        if record.verdict.as_ref().is_none_or(|verdict| verdict.outcome != Outcome::Fail) {
            return;
        }
        for result in record.results.iter().filter(|result| result.status == Status::Fail) {
            let text = |key: &str| result.details[key].as_str().map(|text| excerpt(text, 300));
            let subject = subject_of(result);
            let is_judged = subject != result.check;
            self.add(subject, false, trial, || {
                json!({
                    "is_judged": is_judged,
                    "message": text("reason").unwrap_or_else(|| excerpt(&result.message, 300)),
                    "quote": text("quote").filter(|_| result.details["quote_found"] == true),
                })
            });
        }
    }

    pub(super) fn add_error(&mut self, trial: &Trial, error: &TrialError) {
        let example = || json!({"message": excerpt(&error.message, 600)});
        self.add(excerpt(&error.to_string(), 120), true, trial, example);
    }

    fn add(
        &mut self,
        title: String,
        is_error: bool,
        trial: &Trial,
        example: impl FnOnce() -> Value,
    ) {
        let cause = self.0.entry(title).or_insert_with(|| {
            let mut example = example();
            (example["trial"], example["case"]) = (json!(trial.id), json!(trial.case.id));
            Cause { is_error, example, shown_by: Some(trial.id), ..Cause::default() }
        });
        cause.trials.insert(trial.id);
        cause.cases.entry(trial.case.id.clone()).or_insert(trial.id);
    }

    pub(super) fn has(&self, title: &str, trial: TrialId) -> bool {
        self.0.get(title).is_some_and(|cause| cause.trials.contains(&trial))
    }

    /// The trials that `view` links to.
    pub(super) fn cited(&self) -> impl Iterator<Item = TrialId> {
        let largest = self.largest().into_iter();
        largest.flat_map(|(_, cause)| {
            cause.cases.values().take(SHOWN_CASES).chain(&cause.shown_by).copied()
        })
    }

    /// Failures come before errors.
    fn largest(&self) -> Vec<(&String, &Cause)> {
        let mut causes: Vec<_> = self.0.iter().collect();
        causes.sort_by_key(|(_, cause)| Reverse(cause.trials.len()));
        causes.truncate(SHOWN_CAUSES);
        causes.sort_by_key(|(_, cause)| cause.is_error);
        causes
    }

    pub(super) fn view(&self) -> Value {
        let causes = self.largest();
        let shown = causes.iter().map(|(title, cause)| {
            json!({
                "title": title,
                "is_error": cause.is_error,
                "trials": cause.trials.len(),
                "cases": cause.cases.len(),
                "some_cases": Vec::from_iter(cause.cases.iter().take(SHOWN_CASES)),
                "example": cause.example,
            })
        });
        json!({"largest": Vec::from_iter(shown), "others": self.0.len() - causes.len()})
    }
}
