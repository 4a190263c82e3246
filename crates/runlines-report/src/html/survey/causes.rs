//! Failures and errors, grouped by what went wrong.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use runlines_analysis::diagnose::{Issue, Session};
use runlines_core::checks::{CheckResult, Status};
use runlines_core::suite::CaseId;
use runlines_core::text::excerpt;
use runlines_core::{Outcome, TrialError};
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde_json::{Value, json};

const SHOWN_CAUSES: usize = 12;
const SHOWN_CASES: usize = 6;

/// By the words that name each.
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

impl Causes {
    /// By the rules of `diagnose`, which also count a pass that left the user unsatisfied.
    pub(super) fn add_failure(&mut self, trial: &Trial, record: &TrialRecord) {
        let has_failed = record.verdict.as_ref().is_some_and(|v| v.outcome == Outcome::Fail);
        let may_have_cause = has_failed || record.satisfaction.is_some();
        let cause = may_have_cause.then(|| Session::of_trial(trial, record).cause).flatten();
        let Some(Issue { class, detail, turn }) = cause else { return };
        let key = format!("{}: {detail}", class.title());
        self.add(key, false, trial, || {
            let wrong = || record.results.iter().filter(|result| result.status > Status::Pass);
            let is_it = |result: &&CheckResult| detail.starts_with(&format!("{}: ", result.name()));
            let result = wrong().find(is_it);
            let turn = turn.map_or(record.answers().count(), |turn| turn as usize);
            let said = record.exchanges.get(turn.wrapping_sub(1));
            let answer = said.and_then(|said| said.answer.as_ref());
            json!({
                "title": class.title(),
                "detail": detail[result.map_or(0, |result| result.name().len() + 2)..],
                "fix": class.fix(),
                "turn": said.map(|_| turn),
                "user": said.map(|said| excerpt(&said.user.text(), 240)),
                "agent": answer.map(|answer| excerpt(&answer.message.text(), 320)),
                "reason": result.and_then(|result| result.details.reason()).map(|why| excerpt(why, 300)),
            })
        });
    }

    pub(super) fn add_error(&mut self, trial: &Trial, error: &TrialError) {
        let example = || json!({"title": format!("{} error", error.from), "detail": excerpt(&error.message, 600)});
        self.add(excerpt(&error.to_string(), 200), true, trial, example);
    }

    fn add(&mut self, key: String, is_error: bool, trial: &Trial, example: impl FnOnce() -> Value) {
        let cause = self.0.entry(key).or_insert_with(|| Cause { is_error, ..Cause::default() });
        // The lowest id, since a live run's trials are read in the order that they end.
        if cause.shown_by.is_none_or(|shown| trial.id < shown) {
            (cause.example, cause.shown_by) = (example(), Some(trial.id));
        }
        cause.trials.insert(trial.id);
        let first = cause.cases.entry(trial.case.id.clone()).or_insert(trial.id);
        *first = trial.id.min(*first);
    }

    pub(super) fn has(&self, key: &str, trial: TrialId) -> bool {
        self.0.get(key).is_some_and(|cause| cause.trials.contains(&trial))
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
        let shown = causes.iter().map(|(key, cause)| {
            json!({
                "key": key,
            "shown_by": cause.shown_by,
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
