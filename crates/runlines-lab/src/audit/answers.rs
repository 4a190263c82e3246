//! The stored answers that a judge is tried on.

use std::collections::HashMap;
use std::sync::Arc;

use runlines_core::Message;
use runlines_core::checks::{Checks, Status};
use runlines_core::suite::{Case, Suite};
use runlines_core::trace::Recording;
use runlines_engine::event::{Ending, Entry, Event, Party};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{TrialId, TrialRecord, most_calls};

use crate::LabError;
use runlines_analysis::labels::{Labelled, Labels};

pub(super) struct Recorded {
    pub(super) case: Arc<Case>,
    pub(super) trial: Option<TrialId>,
    pub(super) record: TrialRecord,
    pub(super) label: Option<bool>,
}

/// Only of cases that have a judge.
#[derive(Default)]
pub struct Answers {
    pub(super) all: Vec<Recorded>,
    pub(super) unused_labels: Vec<String>,
}

impl Answers {
    /// The run's ended conversations, under the checks that `suite` has for their cases.
    pub fn of_run(run: &StoredRun, suite: &Suite) -> Result<Self, LabError> {
        let judged = suite.cases.iter().filter(|case| case.needs_judge());
        let cases: HashMap<_, _> = judged.map(|case| (&case.id, case)).collect();
        let mut all = Vec::new();
        for trial in run.trials() {
            let Some(case) = cases.get(&trial.case.id) else { continue };
            let record = run.record(trial.id)?;
            if record.ending.is_some() {
                all.push(Recorded {
                    case: Arc::clone(case),
                    trial: Some(trial.id),
                    record,
                    label: None,
                });
            }
        }
        Ok(Self { all, ..Self::default() })
    }

    /// The golden answer of each query that has one.
    pub fn of_golden<'a>(suite: &Suite, golden: impl Fn(&Case) -> Option<&'a Recording>) -> Self {
        let judged = suite.cases.iter().filter(|case| case.needs_judge() && case.is_query());
        let recorded = judged.filter_map(|case| {
            let Recording { answer, trace } = golden(case)?.clone();
            let message = Message::assistant(answer);
            let events = [
                Event::UserSaid { message: case.script.first()?.clone(), last: false, key: None },
                Event::TargetSaid { message, trace, reported: None, out_of_steps: false },
                Event::Ended(Ending::ScriptDone),
            ];
            let record = TrialRecord::of(&events.map(Entry::from));
            Some(Recorded { case: case.clone(), trial: None, record, label: None })
        });
        Self { all: recorded.collect(), ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn label(&mut self, labels: &Labels) {
        let items = self.all.iter().map(|Recorded { case, trial, record, .. }| Labelled {
            case,
            trial: *trial,
            answer: record.last_answer().into(),
        });
        let (found, unused) = labels.assign(&Vec::from_iter(items));
        self.all.iter_mut().zip(found).for_each(|(recorded, label)| recorded.label = label);
        self.unused_labels = unused;
    }

    /// Keeps the first `most`, those with a label before the others.
    pub fn sample(&mut self, most: usize) {
        self.all.sort_by_key(|recorded| recorded.label.is_none());
        self.all.truncate(most);
    }

    /// For judging each once.
    pub fn most_calls(&self, suite: &Suite) -> u64 {
        let calls = self.all.iter().flat_map(|recorded| most_calls(suite, &recorded.case));
        calls.filter(|(party, _)| *party == Party::Grader).map(|(_, most)| most).sum()
    }
}

impl Recorded {
    /// What the rules about the answer's text say, if it has any. Rules about tools and cost are
    /// not what a judge is asked.
    pub(super) fn code_verdict(&self) -> Option<bool> {
        let checks =
            Checks { correctness: self.case.checks.correctness.clone(), ..Checks::default() };
        let trace = self.record.trace();
        let evidence = self.record.evidence(&self.case, &trace);
        match checks.evaluate(&evidence).iter().map(|result| result.status).max()? {
            Status::Pass => Some(true),
            Status::Fail => Some(false),
            _ => None,
        }
    }
}
