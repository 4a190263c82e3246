use std::cmp::Reverse;
use std::io;

use runlines_core::checks::{CheckResult, Status};
use runlines_core::suite::Case;
use runlines_core::trace::Trace;
use runlines_engine::event::{Entry, Opinion};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde_json::{Value, json};

use super::calls::calls;
use super::conditions::{Faults, unobserved};
use super::evidence::Evidence;
use super::turns::{cut, turns};
use crate::html::survey::{Mark, Row};
use crate::words::cost;

/// A trial with its events, ready to be shown.
pub struct Talk {
    pub(super) trial: Trial,
    history: Vec<Entry>,
    pub(super) record: TrialRecord,
}

impl Talk {
    pub(in crate::html) fn new(trial: Trial, history: Vec<Entry>) -> Self {
        Self { trial, record: TrialRecord::of(&history), history }
    }

    /// `None` if the run has no such trial.
    pub fn read(run: &StoredRun, id: TrialId) -> io::Result<Option<Self>> {
        run.trial(id).map(|trial| Ok(Self::new(trial, run.history(id)?))).transpose()
    }

    pub fn id(&self) -> TrialId {
        self.trial.id
    }

    /// All of it, with the search `terms` marked. The ids in its HTML begin with `anchor`.
    pub fn view(&self, anchor: &str, terms: &[String]) -> Value {
        let mut view = self.judged(anchor, terms);
        view["calls"] = calls(&self.history, &self.record).into();
        view
    }

    /// What was said and done, and nothing that a judge or the observer made of it.
    pub fn blind_view(&self) -> Value {
        let mut view = self.said(&Evidence::default());
        for turn in view["turns"].as_array_mut().into_iter().flatten() {
            turn["note"] = Value::Null;
        }
        let Case { checks, per_turn, criteria, rules, .. } = &*self.trial.case;
        let asked = [checks, per_turn].map(|checks| checks.judge_questions(&Trace::words_only()));
        view["nevers"] = rules.iter().filter_map(|rule| rule.never.as_deref()).collect();
        view["rubrics"] = asked.iter().flatten().map(|asked| asked.rubric.rule.as_str()).collect();
        view["criteria"] = json!(criteria);
        view
    }

    /// The trials of its case that lie nearest to it.
    pub fn siblings(&self, run: &StoredRun) -> io::Result<Vec<Value>> {
        let place = (self.trial.id.0 as usize - 1) % run.suite.cases.len();
        let repeats = run.plan.repeats_of(place) as usize;
        let places = Row::nearby(self.trial.repetition as usize - 1, repeats);
        let nearby = run.trials_of(place).take(places.end).skip(places.start);
        nearby.map(|trial| Ok(json!([trial.id, Mark::of(&run.progress(trial.id)?)]))).collect()
    }

    pub(super) fn judged(&self, anchor: &str, terms: &[String]) -> Value {
        let record = &self.record;
        let mut results: Vec<_> = record.results.iter().collect();
        results.sort_by_key(|result| Reverse(result.status));
        let evidence = Evidence::of(record, &results, terms, anchor);
        let checks = (1..).zip(results).map(|(number, result)| check(number, result, &evidence));
        let failed_attempts = record
            .failed_attempts
            .iter()
            .map(|failed_attempt| (failed_attempt.party, &failed_attempt.error));
        let spend = Some(record.spend.total()).filter(|spend| spend.calls > 0);
        let mut view = self.said(&evidence);
        let rating =
            |given: &Opinion| json!({"word": given.evaluation.to_string(), "reason": given.reason});
        let opinions = record.satisfaction.iter().flat_map(|rated| &rated.answers);
        for (turn, given) in view["turns"].as_array_mut().into_iter().flatten().zip(opinions) {
            turn["rating"] = rating(given);
        }
        view["satisfaction"] =
            json!(record.satisfaction.as_ref().map(|rated| rating(&rated.overall)));
        view["scores"] = json!(record.scores);
        view["anchor"] = anchor.into();
        view["mark"] = json!(Mark::of_record(record));
        view["error"] = json!(record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref()));
        view["ending"] = json!(record.ending.map(|ending| ending.to_string()));
        view["checks"] = checks.collect();
        view["setbacks"] = json!(Vec::from_iter(failed_attempts));
        view["attempts"] = record.attempts.into();
        view["spend"] =
            json!(spend.map(|spend| json!({"calls": spend.calls, "cost": cost(&spend)})));
        view
    }

    fn said(&self, evidence: &Evidence) -> Value {
        let (case, exchanges) = (&self.trial.case, &self.record.exchanges);
        let preface = exchanges.first().and_then(|first| first.preface.as_ref());
        json!({
            "id": self.trial.id,
            "repetition": self.trial.repetition,
            "case": {"id": case.id, "description": case.description, "tags": case.tags, "brief": case.brief},
            "system_prompt": preface.and_then(|preface| preface.system_prompt.as_deref()).map(cut),
            "turns": turns(case, exchanges, evidence),
            "has_judge": case.needs_judge(),
            "faults": Faults::of(case).view(exchanges),
            "unobserved": unobserved(exchanges),
        })
    }
}

fn check(number: usize, result: &CheckResult, evidence: &Evidence) -> Value {
    let details = &result.details;
    let reason = details.reason().filter(|reason| !result.message.contains(reason));
    json!({
        "number": number,
        "status": result.status,
        "is_wrong": result.status > Status::Pass,
        "name": result.name(),
        "is_unreached": result.unreached && result.rule.is_some(),
        "message": cut(&result.message),
        "reply": result.reply,
        "reason": reason.map(cut),
        "quote": details.quote(),
        "is_misquoted": details.is_misquoted(),
        "is_marked": evidence.shows(number),
        "votes": details.score().map(|score| &score.votes).filter(|votes| !votes.is_empty()),
    })
}
