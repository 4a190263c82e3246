use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use runlines_agent::{AgentEvent, Fatal, Sink};
use runlines_core::locked;
use runlines_core::trace::LlmCall;

use super::{Trial, TrialRecord};
use crate::Stage;
use crate::event::{CallKey, Entry, Event, ModelCall, RecentRequests};
use crate::journal::{JournalError, Row};

/// Takes a live trial's events: folds them, tells the listener and writes them to the journal.
pub(crate) struct Recorder {
    pub(crate) stage: Arc<Stage>,
    pub(crate) trial: Trial,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    record: Arc<TrialRecord>,
    /// Every usable reply of every attempt, so that none is paid for twice.
    replies: HashMap<CallKey, Arc<ModelCall>>,
    /// The calls behind the target's turn under way.
    turn_calls: Vec<CallKey>,
    calls: usize,
    requests: RecentRequests,
    unwritten: Vec<Row>,
    /// Whether `unwritten` holds something that would cost to do again.
    precious: bool,
}

impl State {
    fn apply(&mut self, entry: &Entry) {
        Arc::make_mut(&mut self.record).apply(entry);
        match &entry.event {
            Event::Called(call) => {
                self.calls += 1;
                let (reply, raw) = (call.reply.clone(), call.raw.clone());
                let reply = ModelCall { request: Default::default(), reply, raw, ..**call };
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
    pub(crate) fn new(stage: Arc<Stage>, trial: Trial, history: &[Entry]) -> Self {
        let mut state = State::default();
        history.iter().for_each(|entry| state.apply(entry));
        Self { stage, trial, state: state.into() }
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
    pub(crate) fn turn_calls(&self) -> Vec<LlmCall> {
        let state = self.state();
        state.turn_calls.iter().filter_map(|key| state.replies.get(key)?.llm_call()).collect()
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
        if let std::borrow::Cow::Owned(hidden) = self.stage.cast.secrets.hide(&body) {
            body = hidden;
        }
        let state = &mut *self.state();
        call.request = state.requests.store(state.calls, body);
        self.note_in(state, Event::Called(call.into()))
    }

    /// Call before acting on the world: what was paid for is then safe in the journal.
    pub(crate) async fn commit(&self) -> Result<(), JournalError> {
        let precious = {
            let state = &mut *self.state();
            // Under the lock, so that the rows of parallel calls keep their order.
            self.stage.journal.queue(std::mem::take(&mut state.unwritten));
            state.precious.then_some(state.calls)
        };
        if let Some(calls) = precious {
            self.stage.journal.commit(Vec::new()).await?;
            let state = &mut *self.state();
            state.precious = state.calls != calls || !state.unwritten.is_empty();
        }
        Ok(())
    }

    fn note_in(&self, state: &mut State, event: Event) -> Result<(), JournalError> {
        let is_free = matches!(event, Event::Started | Event::UserSaid { key: None, .. });
        let mut entry = Entry::from(event);
        state.unwritten.push(Row::of(self.trial.id, &mut entry, &self.stage.cast.secrets)?);
        state.precious |= !is_free;
        state.apply(&entry);
        self.stage.listener.noted(&self.trial, &entry, &state.record);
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
