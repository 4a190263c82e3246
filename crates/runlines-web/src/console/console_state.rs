//! What every route of the console works with.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_agent::guard::Approval;
use runlines_core::{Message, locked};
use runlines_harness::{Harness, TurnReport, TurnRequest, cut_replies};
use runlines_plugins::FlatMessage;
use runlines_tools::StoreError;
use runlines_tools::chats::Chat;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::Hub;
use super::refusal::Refusal;

/// Past this, the chat that has been idle longest is closed, and forgets what was approved.
const MOST_OPEN_CHATS: usize = 256;

pub(super) struct ConsoleState {
    pub(super) harness: Arc<Harness>,
    pub(super) hub: Arc<Hub>,
    /// The latest used comes last.
    open: Mutex<VecDeque<String>>,
}

/// A user's message, under the names that each of PyHarness's two servers gave it.
#[derive(Deserialize)]
pub(super) struct Said {
    #[serde(alias = "text")]
    pub(super) content: String,
    pub(super) session_id: Option<String>,
    model: Option<String>,
    system_prompt: Option<String>,
}

impl Said {
    /// `patience` is how long a call waits for approval.
    pub(super) fn request(self, patience: Option<Duration>) -> TurnRequest {
        TurnRequest { message: Some(Message::user(self.content)), model: self.model, patience }
    }
}

pub(super) struct RunningTurn(JoinHandle<TurnReport>);

impl RunningTurn {
    pub(super) async fn ended(self) -> Result<TurnReport, Refusal> {
        self.0.await.map_err(Refusal::new)
    }
}

impl ConsoleState {
    pub(super) fn new(harness: Arc<Harness>, hub: Arc<Hub>) -> Self {
        Self { harness, hub, open: Mutex::default() }
    }

    pub(super) fn chat(&self, id: &str) -> Result<Chat, StoreError> {
        self.harness.chats().get(id)?.ok_or_else(|| StoreError::NoSuchChat(id.into()))
    }

    /// The id of the chat that `said` is for, which is a new one unless it names another.
    pub(super) fn chat_for(&self, said: &Said) -> Result<String, Refusal> {
        if said.content.trim().is_empty() {
            return Err(Refusal::new("the message is empty"));
        }
        if let Some(id) = said.session_id.as_deref().filter(|id| !id.is_empty()) {
            return Ok(self.chat(id)?.id);
        }
        let id = self.harness.new_chat()?;
        if let Some(prompt) = said.system_prompt.as_deref().filter(|prompt| !prompt.is_empty()) {
            self.harness.chats().append(&id, &Message::system(prompt))?;
        }
        Ok(id)
    }

    /// Once this returns the message is stored, and the turn goes on if its client leaves.
    pub(super) async fn begin(
        &self,
        chat_id: &str,
        request: TurnRequest,
    ) -> Result<RunningTurn, Refusal> {
        self.make_room_for(chat_id);
        let turn = self.harness.begin(chat_id, request).await?;
        Ok(RunningTurn(tokio::spawn(turn.play())))
    }

    pub(super) fn approve(
        &self,
        chat_id: &str,
        id: u64,
        approval: Approval,
    ) -> Result<(), Refusal> {
        let was_open = self.harness.approve(chat_id, id, approval);
        was_open.then_some(()).ok_or_else(|| Refusal::new("that call no longer waits for approval"))
    }

    fn make_room_for(&self, chat_id: &str) {
        let mut open = locked(&self.open);
        open.retain(|id| id != chat_id);
        while open.len() >= MOST_OPEN_CHATS {
            let idle = open.iter().position(|id| self.harness.draft(id).is_none());
            let Some(idle) = idle.and_then(|index| open.remove(index)) else { break };
            self.harness.leave(&idle);
        }
        open.push_back(chat_id.into());
    }

    pub(super) fn leave_all(&self) {
        locked(&self.open).drain(..).for_each(|id| self.harness.leave(&id));
    }

    /// In PyHarness's shape, with `is_error` on a tool's result and `cut` on a reply that is not whole.
    pub(super) fn messages(&self, chat_id: &str) -> Result<Vec<Value>, StoreError> {
        let cuts = cut_replies(self.harness.chats(), chat_id)?;
        let flat = |(index, message): (usize, &Message)| {
            let mut flat = json!(FlatMessage::of(message));
            if let Some(result) = message.tool_results().next() {
                flat["is_error"] = result.is_error.into();
            }
            if let Some(why) = cuts.get(&index) {
                flat["cut"] = why.as_str().into();
            }
            flat
        };
        Ok(self.harness.chats().messages(chat_id)?.iter().enumerate().map(flat).collect())
    }
}
