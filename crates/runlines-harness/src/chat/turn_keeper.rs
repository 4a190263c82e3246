//! Keeps the store up to date with a chat's latest turn.

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use runlines_agent::workflow::Plan;
use runlines_core::env::Secrets;
use runlines_core::{Message, locked};
use runlines_tools::StoreError;
use runlines_tools::chats::ChatStore;
use tokio::sync::Notify;

use super::turn_state::{Cut, TurnState};

/// Where a chat's plans are kept in its metadata.
pub(super) const PLANS_KEY: &str = "plans";
/// So that a reply is not written again for each of its pieces.
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(50);

pub(super) struct TurnKeeper {
    pub(super) store: ChatStore,
    pub(super) chat_id: String,
    pub(super) secrets: Secrets,
    turn: Mutex<Turn>,
    changed: Notify,
}

#[derive(Default)]
struct Turn {
    /// The places in the chat of its first message and of its next.
    first: usize,
    next: usize,
    state: TurnState,
}

impl TurnKeeper {
    pub(super) fn new(store: ChatStore, chat_id: String, secrets: Secrets) -> Self {
        Self { store, chat_id, secrets, turn: Mutex::default(), changed: Notify::new() }
    }

    /// Goes on with a stored turn that has `length` messages.
    pub(super) fn resume(&self, first: usize, length: usize, state: TurnState) {
        *locked(&self.turn) = Turn { first, next: first + length, state };
    }

    /// The next message begins a turn.
    pub(super) fn begin(&self, state: TurnState) {
        let turn = &mut *locked(&self.turn);
        (turn.first, turn.state) = (turn.next, state);
    }

    /// The change is stored by [`Self::write_changes`], or with the next message.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut TurnState) -> T) -> T {
        self.changed.notify_one();
        change(&mut locked(&self.turn).state)
    }

    /// `None` unless the turn runs.
    pub(super) fn draft(&self) -> Option<String> {
        let state = &locked(&self.turn).state;
        state.lock.is_some().then(|| state.draft.clone())
    }

    /// `cut` is why it is no whole reply.
    pub(super) fn append(&self, message: &Message, cut: Option<&str>) -> Result<(), StoreError> {
        let turn = &mut *locked(&self.turn);
        turn.state.add_message(None, message);
        if let Some(why) = cut {
            turn.state.cut = Some(Cut { message: turn.next, why: why.into() });
        }
        self.write(turn, Some(message))?;
        turn.next += 1;
        Ok(())
    }

    /// Makes a message of the reply that the turn broke off in, so that the model gets it.
    pub(super) fn append_draft(&self) -> Result<(), StoreError> {
        let (draft, why) =
            self.change(|state| (std::mem::take(&mut state.draft), state.why_draft_is_cut()));
        match draft.trim().is_empty() {
            true => self.write(&locked(&self.turn), None),
            false => self.append(&Message::assistant(draft), Some(why)),
        }
    }

    pub(super) fn write_now(&self) -> Result<(), StoreError> {
        self.write(&locked(&self.turn), None)
    }

    /// For as long as the turn runs.
    pub(super) async fn write_changes(&self) -> Infallible {
        loop {
            self.changed.notified().await;
            // A store that fails ends the turn at its next message.
            let _ = self.write_now();
            tokio::time::sleep(PAUSE_BETWEEN_WRITES).await;
        }
    }

    pub(super) fn write_plans(&self, plans: &[Plan]) -> Result<(), StoreError> {
        if plans.is_empty() {
            return Ok(());
        }
        let mut plans = serde_json::to_value(plans)?;
        self.secrets.hide_in_json(&mut plans);
        self.store.set_metadata(&self.chat_id, PLANS_KEY, &plans)
    }

    fn write(&self, turn: &Turn, message: Option<&Message>) -> Result<(), StoreError> {
        let mut state = serde_json::to_value(&turn.state)?;
        self.secrets.hide_in_json(&mut state);
        self.store.keep_turn(&self.chat_id, turn.first, &state, message)
    }
}
