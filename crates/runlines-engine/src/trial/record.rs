use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use runlines_agent::add_step;
use runlines_core::checks::{CheckResult, Status};
use runlines_core::trace::Trace;
use runlines_core::{Message, TrialError};

use crate::event::{
    CallKey, Ending, Entry, Event, Observation, Party, PartySpend, Preface, Satisfaction, Score,
    Verdict,
};

/// A trial's events folded into its present state. All but `attempts` and `spend` are of the
/// latest attempt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TrialRecord {
    pub attempts: u32,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub exchanges: Vec<Exchange>,
    pub ending: Option<Ending>,
    /// The error that ended the talk early.
    pub broke_off: Option<TrialError>,
    /// What code found, then what judges found.
    pub results: Vec<CheckResult>,
    pub satisfaction: Option<Satisfaction>,
    pub scores: Option<Vec<Score>>,
    pub verdict: Option<Verdict>,
    pub spend: PartySpend,
    pub failed_attempts: Vec<FailedAttempt>,
    /// Why the grader last failed, if it has given no ruling since.
    pub owed_ruling: Option<String>,
    /// The kinds of difference from its recording that a replay ignored.
    pub ignored_in_replay: std::collections::BTreeSet<String>,
    /// Waits for the first exchange.
    pub(crate) preface: Option<Preface>,
    /// The scratch folder of a `teardown` that has not run.
    pub(crate) owed_teardown: Option<std::path::PathBuf>,
    /// No command may run, and `verified` stands for the checks that need the state.
    pub(crate) is_state_gone: bool,
    pub(crate) verified: Vec<CheckResult>,
    pub(crate) checked: bool,
    pub(crate) judged: usize,
    /// The tool calls and results of the turn under way.
    pub(crate) steps: Vec<Message>,
    /// Those of its subagents, by their ids.
    pub(crate) subagent_steps: BTreeMap<String, Vec<Message>>,
    /// Tools that may change something, begun and without a result.
    pub(crate) running_tools: Vec<String>,
    /// Why replies in the step under way could not be used, by asker.
    pub(crate) complaints: Vec<(u32, String)>,
}

/// A user's message and what came of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub preface: Option<Preface>,
    pub user: Message,
    pub said_at: Timestamp,
    /// The tester's own tool calls and results on the way to `user`.
    pub user_steps: Vec<Message>,
    pub is_last: bool,
    pub answer: Option<Answer>,
    pub observation: Option<(Observation, Timestamp)>,
    pub(crate) key: Option<CallKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub message: Message,
    pub said_at: Timestamp,
    pub trace: Trace,
    /// The tool calls and results on the way, when runlines ran the tools.
    pub steps: Vec<Message>,
    pub out_of_steps: bool,
}

/// A failed call that was tried again.
#[derive(Clone, Debug, PartialEq)]
pub struct FailedAttempt {
    pub party: Party,
    /// How many messages had been said.
    pub after_messages: usize,
    pub error: String,
    pub at: Timestamp,
}

impl TrialRecord {
    pub fn of(history: &[Entry]) -> Self {
        let mut record = Self::default();
        history.iter().for_each(|entry| record.apply(entry));
        record
    }

    /// The ids of the rules that it broke.
    pub fn broken_rules(&self) -> impl Iterator<Item = &String> {
        let failed = self
            .results
            .iter()
            .filter(|result| result.status == runlines_core::checks::Status::Fail);
        failed.filter_map(|result| result.rule.as_ref())
    }

    pub fn answers(&self) -> impl DoubleEndedIterator<Item = &Answer> {
        self.exchanges.iter().filter_map(|exchange| exchange.answer.as_ref())
    }

    pub fn last_answer(&self) -> Cow<'_, str> {
        self.answers().next_back().map(|answer| answer.message.text()).unwrap_or_default()
    }

    /// Every message of the user and the target, with its speaker and time.
    pub fn messages(&self) -> impl Iterator<Item = (Party, &Message, Timestamp)> {
        self.exchanges.iter().flat_map(|exchange| {
            let answer = exchange.answer.iter().map(|a| (Party::Target, &a.message, a.said_at));
            [(Party::Tester, &exchange.user, exchange.said_at)].into_iter().chain(answer)
        })
    }

    pub fn message_count(&self) -> usize {
        let unanswered = self.exchanges.last().is_some_and(|last| last.answer.is_none());
        self.exchanges.len() * 2 - usize::from(unanswered)
    }

    /// Why the conversation ended, and after how many replies.
    pub fn ended(&self) -> Option<(Ending, u32)> {
        Some((self.ending?, self.answers().count() as u32))
    }

    /// The trace of the whole conversation.
    pub fn trace(&self) -> Cow<'_, Trace> {
        match &self.exchanges[..] {
            [Exchange { answer: Some(only), .. }] => Cow::Borrowed(&only.trace),
            _ => Cow::Owned(Trace::joined(self.answers().map(|answer| &answer.trace))),
        }
    }

    /// The tool calls and results of the tester or the target, those of the turn under way too.
    pub(crate) fn steps_of(&self, party: Party) -> impl Iterator<Item = &Message> {
        let is_target = party == Party::Target;
        let earlier = self.exchanges.iter().flat_map(move |exchange| match &exchange.answer {
            _ if !is_target => &exchange.user_steps[..],
            Some(answer) => &answer.steps,
            None => &[],
        });
        let has_the_turn = is_target == (self.message_count() % 2 == 1);
        earlier.chain(self.steps.iter().filter(move |_| has_the_turn))
    }

    /// Why one of the target's replies is no whole answer.
    pub(crate) fn target_error(&self) -> Option<&str> {
        self.answers().find_map(|answer| answer.trace.target_error.as_deref())
    }

    /// The last exchange, if the observer found the tester out of its role in it.
    pub(crate) fn strayed(&self) -> Option<&Exchange> {
        let strayed = |exchange: &&Exchange| {
            exchange.observation.as_ref().is_some_and(|(seen, _)| seen.tester_left_role)
        };
        self.exchanges.last().filter(strayed)
    }

    pub fn apply(&mut self, entry: &Entry) {
        entry.event.spend().into_iter().for_each(|(party, spend)| self.spend.add(party, spend));
        match &entry.event {
            Event::Started => {
                let (attempts, spend) = (self.attempts + 1, std::mem::take(&mut self.spend));
                *self = Self { attempts, spend, started_at: entry.at, ..Self::default() };
            }
            Event::Reopened => self.reopen(),
            Event::Retracted => {
                let answer = self.exchanges.last_mut().and_then(|last| last.answer.take());
                (self.steps, self.ending) = (answer.map(|a| a.steps).unwrap_or_default(), None);
            }
            Event::Called(call) => self.ignored_in_replay.extend(call.ignored.iter().cloned()),
            Event::Recalled(_) | Event::Billed { .. } => {}
            Event::TeardownOwed(scratch) => self.owed_teardown = Some(scratch.clone()),
            Event::TornDown => self.owed_teardown = None,
            Event::Prefaced(preface) => self.preface = Some(preface.clone()),
            Event::Retried { party, error } => {
                self.owed_ruling = (*party == Party::Grader).then(|| error.clone());
                self.failed_attempts.push(FailedAttempt {
                    party: *party,
                    after_messages: self.message_count(),
                    error: error.clone(),
                    at: entry.at,
                });
            }
            Event::Unusable { asker, reason, .. } => self.complaints.push((*asker, reason.clone())),
            Event::ToolStarted { call_id } => self.running_tools.push(call_id.clone()),
            Event::Stepped(step) => {
                self.running_tools.retain(|id| step.tool_results().all(|done| done.call_id != *id));
                add_step(&mut self.steps, step.clone());
            }
            Event::SubagentStepped { subagent, step } => {
                add_step(self.subagent_steps.entry(subagent.clone()).or_default(), step.clone());
            }
            step => {
                self.complaints.clear();
                self.subagent_steps.clear();
                self.complete_step(step, entry.at);
            }
        }
        self.updated_at = entry.at;
    }

    fn complete_step(&mut self, step: &Event, at: Timestamp) {
        match (step, self.exchanges.last_mut()) {
            (Event::UserSaid { message, last, key }, _) => self.exchanges.push(Exchange {
                preface: self.preface.take(),
                user: message.clone(),
                said_at: at,
                user_steps: std::mem::take(&mut self.steps),
                is_last: *last,
                answer: None,
                observation: None,
                key: *key,
            }),
            (Event::TargetSaid { message, trace, out_of_steps, .. }, Some(exchange)) => {
                exchange.answer = Some(Answer {
                    message: message.clone(),
                    said_at: at,
                    trace: trace.clone(),
                    steps: std::mem::take(&mut self.steps),
                    out_of_steps: *out_of_steps,
                });
            }
            (Event::Observed(seen), Some(exchange)) => {
                exchange.observation = Some((seen.clone(), at))
            }
            (Event::Ended(ending), _) => self.ending = Some(*ending),
            (Event::StateGone { verified }, _) => {
                (self.is_state_gone, self.verified) = (true, verified.clone());
            }
            (Event::BrokeOff(error), _) => self.broke_off = Some(error.clone()),
            (Event::Checked(results), _) => (self.results, self.checked) = (results.clone(), true),
            (Event::Rated(rated), _) => self.satisfaction = Some(rated.clone()),
            (Event::Scored(scores), _) => self.scores = Some(scores.clone()),
            (Event::Judged(results), _) => {
                self.results.extend(results.iter().cloned());
                self.judged += 1;
                self.owed_ruling = None;
            }
            (Event::Finished(verdict), _) => self.verdict = Some(verdict.clone()),
            _ => {}
        }
    }

    /// Takes back what caused the error, so that it is tried again.
    fn reopen(&mut self) {
        self.verdict = None;
        if self.strayed().is_some() {
            self.exchanges.pop();
        }
        if self.broke_off.take().is_some() || self.results.iter().any(|r| r.status == Status::Error)
        {
            (self.results, self.checked, self.judged) = (Vec::new(), false, 0);
        }
    }
}
