use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use runlines_agent::{AgentEvent, Fatal, Sink};
use runlines_core::env::{Restorer, Secrets};
use runlines_core::locked;

use super::restored::{LostText, real_call, real_case, real_entry};
use super::{Trial, TrialRecord};
use crate::TrialRunner;
use crate::event::{CallKey, Entry, Event, ModelCall, RecentRequests};
use crate::journal::{JournalError, Row};

/// Takes a live trial's events: folds them, tells the listener and writes them to the journal.
/// The trial acts on the real text. The listener and the journal get it with secrets hidden.
pub(crate) struct Recorder {
    pub(crate) trial_runner: Arc<TrialRunner>,
    pub(crate) trial: Trial,
    pub(super) shown_trial: Trial,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    record: Arc<TrialRecord>,
    /// The record as it is stored, from the first event in which that differs.
    shown: Option<Arc<TrialRecord>>,
    /// The prepared suite's, and those that were restored for this trial.
    secrets: Secrets,
    /// Of the latest attempt.
    lost: Option<LostText>,
    /// Every usable reply of every attempt, so that none is paid for twice.
    replies: HashMap<CallKey, Arc<ModelCall>>,
    /// The calls behind the target's turn under way.
    turn_calls: Vec<CallKey>,
    calls: usize,
    requests: RecentRequests,
    unwritten: Vec<Row>,
    /// Whether `unwritten` contains something that would cost to do again.
    precious: bool,
}

impl State {
    fn shown(&self) -> &Arc<TrialRecord> {
        self.shown.as_ref().unwrap_or(&self.record)
    }

    /// `stored` is `None` where it equals `entry`.
    fn apply(&mut self, entry: &Entry, stored: Option<&Entry>) {
        if stored.is_some() || self.shown.is_some() {
            let shown = self.shown.get_or_insert_with(|| Arc::clone(&self.record));
            Arc::make_mut(shown).apply(stored.unwrap_or(entry));
        }
        if matches!(entry.event, Event::Started) {
            self.lost.take_if(|lost| !lost.in_case);
        }
        Arc::make_mut(&mut self.record).apply(entry);
        match &entry.event {
            Event::Called(call) => {
                self.calls += 1;
                let (reply, raw) = (call.reply.clone(), call.raw.clone());
                let (request, ignored) = Default::default();
                let reply = ModelCall { request, ignored, reply, raw, ..**call };
                self.replies.insert(call.key, reply.into());
                self.turn_calls.push(call.key);
            }
            Event::Recalled(key) => self.turn_calls.push(*key),
            Event::Started | Event::UserSaid { .. } => self.turn_calls.clear(),
            Event::Unusable { key, .. } => {
                self.replies.remove(key);
                self.turn_calls.retain(|kept| kept != key);
            }
            _ => {}
        }
    }
}

impl Recorder {
    /// `trial` and `history` are as they are stored.
    pub(crate) fn new(
        trial_runner: Arc<TrialRunner>,
        shown_trial: Trial,
        history: &[Entry],
    ) -> Self {
        let (env, mut state) = (&trial_runner.prepared.env, State::default());
        let mut restorer = Restorer::new(env);
        let trial = Trial { case: real_case(&shown_trial.case, &mut restorer), ..shown_trial };
        state.lost = restorer.lost.take().map(LostText::of_case);
        for stored in history {
            match real_entry(stored, &mut restorer) {
                Some(real) => state.apply(&real, Some(stored)),
                None => state.apply(stored, None),
            }
            match (restorer.lost.take(), &stored.event) {
                // It is asked for again if it is needed.
                (Some(_), Event::Called(call)) => drop(state.replies.remove(&call.key)),
                (Some(why), event) => LostText::add(&mut state.lost, why, event, env),
                (None, _) => {}
            }
        }
        state.secrets = trial_runner.prepared.secrets.including(env, restorer.variables);
        Self { trial_runner, trial, shown_trial, state: state.into() }
    }

    pub(super) fn lost(&self) -> Option<LostText> {
        self.state().lost.clone()
    }

    /// The real reply to a call of another run.
    pub(crate) fn restore_call(&self, stored: &ModelCall) -> Result<ModelCall, JournalError> {
        let env = &self.trial_runner.prepared.env;
        let mut restorer = Restorer::new(env);
        let real = real_call(stored, &mut restorer);
        restorer.lost.map_or(Ok(()), |lost| Err(JournalError(lost.to_string())))?;
        let state = &mut *self.state();
        state.secrets = state.secrets.including(env, restorer.variables);
        Ok(real.unwrap_or_else(|| stored.clone()))
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        self.state().secrets.hide(text).into_owned()
    }

    pub(crate) fn hide_in_json(&self, json: &mut serde_json::Value) {
        self.state().secrets.hide_in_json(json);
    }

    /// The trial as the journal has it, which is all that may leave the engine.
    pub(super) fn shown_record(&self) -> Arc<TrialRecord> {
        Arc::clone(self.state().shown())
    }

    /// The trial as it is now. Holding it across `note` costs a copy.
    pub(crate) fn record(&self) -> Arc<TrialRecord> {
        Arc::clone(&self.state().record)
    }

    pub(crate) fn recall(&self, key: CallKey) -> Option<Arc<ModelCall>> {
        self.state().replies.get(&key).cloned()
    }

    /// Counts a recalled reply as part of this turn, unless it is already.
    pub(crate) fn note_recalled(&self, key: CallKey) -> Result<(), JournalError> {
        let state = &mut *self.state();
        if state.turn_calls.contains(&key) {
            Ok(())
        } else {
            self.note_in(state, Event::Recalled(key))
        }
    }

    /// The model calls since the user last spoke, from before a resume too.
    pub(crate) fn turn_calls(&self) -> Vec<Arc<ModelCall>> {
        let state = self.state();
        state.turn_calls.iter().filter_map(|key| state.replies.get(key).cloned()).collect()
    }

    pub(crate) fn note(&self, event: Event) -> Result<(), JournalError> {
        self.note_in(&mut self.state(), event)
    }

    /// Notes `call` with `body` as its request.
    pub(crate) fn note_call(
        &self,
        mut call: ModelCall,
        mut body: String,
    ) -> Result<(), JournalError> {
        let state = &mut *self.state();
        if let std::borrow::Cow::Owned(hidden) = state.secrets.hide(&body) {
            body = hidden;
        }
        call.request = state.requests.store(state.calls, body);
        self.note_in(state, Event::Called(call.into()))
    }

    /// Call before acting on the world: what was paid for is then safe in the journal.
    pub(crate) async fn commit(&self) -> Result<(), JournalError> {
        let precious = {
            let state = &mut *self.state();
            // Under the lock, so that the rows of parallel calls keep their order.
            self.trial_runner.journal.queue(std::mem::take(&mut state.unwritten));
            state.precious.then_some(state.calls)
        };
        if let Some(calls) = precious {
            self.trial_runner.journal.commit(Vec::new()).await?;
            let state = &mut *self.state();
            state.precious = state.calls != calls || !state.unwritten.is_empty();
        }
        Ok(())
    }

    fn note_in(&self, state: &mut State, event: Event) -> Result<(), JournalError> {
        let is_free = matches!(event, Event::Started | Event::UserSaid { key: None, .. });
        let entry = Entry::from(event);
        let (row, stored) = Row::of_real(self.trial.id, &entry, &state.secrets)?;
        state.unwritten.push(row);
        state.precious |= !is_free;
        state.apply(&entry, stored.as_ref());
        let trial = self.trial.id;
        match &stored.as_ref().unwrap_or(&entry).event {
            Event::Retried { party, error } => {
                tracing::info!(%trial, "a call of the {party} is tried again: {error}")
            }
            Event::Unusable { reason, .. } => {
                tracing::info!(%trial, "a model's reply cannot be used: {reason}")
            }
            _ => {}
        }
        self.trial_runner.listener.noted(
            &self.shown_trial,
            stored.as_ref().unwrap_or(&entry),
            state.shown(),
        );
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

#[async_trait]
impl Sink for Recorder {
    async fn emit(&self, event: AgentEvent<'_>) -> Result<(), Fatal> {
        let noted = match event {
            AgentEvent::Stepped(step) => self.note(Event::Stepped(step.clone())),
            AgentEvent::ToolStarting { read_only: true, .. } => Ok(()),
            AgentEvent::ToolStarting { call, .. } => {
                self.note(Event::ToolStarted { call_id: call.id.clone() })
            }
            AgentEvent::Nested { subagent, event: &AgentEvent::Stepped(step) } => {
                self.note(Event::SubagentStepped { subagent: subagent.into(), step: step.clone() })
            }
            _ => return Ok(()),
        };
        noted.map_err(super::Halt::from)?;
        Ok(self.commit().await.map_err(super::Halt::from)?)
    }
}
