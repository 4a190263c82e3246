//! One open chat, and how a turn in it begins.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_agent::workflow::Plans;
use runlines_agent::{ToolError, add_step, result_of, unanswered_calls};
use runlines_core::text::excerpt;
use runlines_core::{Message, Role, locked};
use runlines_tools::StoreError;
use runlines_tools::chats::StoredTurn;
use tokio_util::sync::CancellationToken;

use super::approvals::Approvals;
use super::chat_model::ChatModel;
use super::chat_recorder::ChatRecorder;
use super::stored_chats::{Standing, StoredChats, awaits_reply};
use super::turn::Turn;
use super::turn_keeper::TurnKeeper;
use super::turn_state::TurnState;
use super::work::{CALL_CUT_OFF, WorkStatus};
use crate::{Equipment, HarnessError};

const TITLE_CHARS: usize = 60;

pub struct TurnRequest {
    /// `None` asks the model again for the answer that the last turn lacks.
    pub message: Option<Message>,
    /// Replaces the chosen model for this turn.
    pub model: Option<String>,
    /// How long a call waits for approval before it is refused. `None` is for as long as it takes.
    pub patience: Option<Duration>,
}

pub(super) struct OpenChat {
    pub(super) equipment: Equipment,
    pub(super) plans: Arc<Plans>,
    pub(super) approvals: Arc<Approvals>,
    pub(super) chat_model: Arc<ChatModel>,
    pub(super) chat_recorder: ChatRecorder,
    pub(super) keeper: Arc<TurnKeeper>,
    pub(super) stored: StoredChats,
    pub(super) instructions: String,
    pub(super) max_steps: u32,
    /// Of the latest turn.
    pub(super) cancel: Mutex<CancellationToken>,
    /// Held for the length of a turn.
    pub(super) floor: Arc<tokio::sync::Mutex<()>>,
}

impl OpenChat {
    pub(super) async fn begin(self: Arc<Self>, request: TurnRequest) -> Result<Turn, HarnessError> {
        let TurnRequest { message, model, patience } = request;
        if message.is_none() && self.floor.try_lock().is_err() {
            return Err(HarnessError::NothingToRetry);
        }
        let cancel = CancellationToken::new();
        std::mem::replace(&mut *locked(&self.cancel), cancel.clone()).cancel();
        let floor = self.floor.clone().lock_owned().await;
        let lock = self.stored.locks.take().map_err(StoreError::from)?;
        let has_turns = self.take_up_last_turn(message.is_none())?;
        let running = TurnState { lock: Some(lock.name.clone()), ..TurnState::default() };
        match &message {
            Some(message) => self.ask(message, has_turns, running)?,
            None => {
                self.keeper.change(|state| {
                    *state = TurnState { calls: std::mem::take(&mut state.calls), ..running }
                });
                self.keeper.write_now()?;
            }
        }
        self.approvals.set_patience(patience);
        Ok(Turn { chat: self, message, model, cancel, lock, _floor: floor })
    }

    /// Closes what the last turn left open. Says whether there is one.
    fn take_up_last_turn(&self, is_retried: bool) -> Result<bool, HarnessError> {
        let (store, id) = (&self.keeper.store, &self.keeper.chat_id);
        let chat = store.get(id)?.ok_or_else(|| StoreError::NoSuchChat(id.clone()))?;
        let last = store.turns::<TurnState>(id, 0)?.pop();
        if is_retried && !last.as_ref().is_some_and(|last| awaits_reply(&last.messages)) {
            return Err(HarnessError::NothingToRetry);
        }
        let Some(StoredTurn { first, messages, state }) = last else { return Ok(false) };
        let mut state = state.unwrap_or_else(|| TurnState::of(&messages));
        if self.stored.standing_of(&state).is_some_and(Standing::is_live) {
            return Err(HarnessError::ChatIsBusy);
        }
        state.lock.iter().for_each(|lock| self.stored.locks.remove(lock));
        state.halt(WorkStatus::CutOff);
        self.keeper.resume(first, messages.len(), state);
        self.plans.replace(self.stored.plans(&chat)?);
        self.keeper.write_plans(&self.plans.all())?;
        // The process was killed while these ran. Running them again could do their work twice.
        for call in unanswered_calls(&messages) {
            self.keeper.append(&result_of(&call, Err(ToolError(CALL_CUT_OFF.into()))), None)?;
        }
        if !is_retried {
            self.keeper.append_draft()?;
        }
        Ok(true)
    }

    fn ask(&self, message: &Message, has_turns: bool, state: TurnState) -> Result<(), StoreError> {
        let TurnKeeper { store, chat_id, secrets, .. } = &*self.keeper;
        if store.get(chat_id)?.is_some_and(|chat| chat.title.is_none()) {
            store.rename(chat_id, &excerpt(&secrets.hide(&message.text()), TITLE_CHARS))?;
        }
        if !has_turns && !self.instructions.is_empty() {
            self.chat_recorder.keep(&Message::system(&self.instructions), None)?;
        }
        self.keeper.begin(state);
        self.chat_recorder.keep(message, None)
    }

    /// The stored messages as the model gets them. `said` is the last, with its secrets.
    pub(super) fn history(&self, said: Option<Message>) -> Result<Vec<Message>, StoreError> {
        let mut messages = Vec::new();
        for message in self.keeper.store.messages(&self.keeper.chat_id)? {
            add_step(&mut messages, message);
        }
        if let Some((last, said)) = messages.last_mut().zip(said) {
            *last = said;
        }
        if !self.instructions.is_empty() {
            let system = Message::system(&self.instructions);
            match messages.first_mut() {
                Some(first) if first.role == Role::System => *first = system,
                _ => messages.insert(0, system),
            }
        }
        Ok(messages)
    }
}
