//! What every route of the console works with.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use runlines_agent::workflow::Plans;
use runlines_core::{Message, locked};
use runlines_harness::{Harness, HarnessError, TurnReport};
use runlines_plugins::FlatMessage;
use runlines_tools::StoreError;
use runlines_tools::chats::Chat;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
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

pub(super) struct RunningTurn(JoinHandle<Result<TurnReport, HarnessError>>);

impl RunningTurn {
    pub(super) async fn ended(self) -> Result<TurnReport, Refusal> {
        Ok(self.0.await.map_err(Refusal::new)??)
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

    /// The turn can be cancelled once this returns, and goes on if its client leaves.
    pub(super) async fn begin(&self, chat_id: &str, said: Said) -> Result<RunningTurn, Refusal> {
        self.enter(chat_id).await?;
        let (harness, id) = (self.harness.clone(), chat_id.to_owned());
        let (begun, has_begun) = oneshot::channel();
        let turn = tokio::spawn(async move {
            let _ = begun.send(());
            harness.send(&id, Message::user(said.content), said.model.as_deref()).await
        });
        let _ = has_begun.await;
        Ok(RunningTurn(turn))
    }

    /// Opens the chat, and gives its plans.
    pub(super) async fn enter(&self, chat_id: &str) -> Result<Arc<Plans>, HarnessError> {
        let plans = self.harness.plans(chat_id).await?;
        let mut open = locked(&self.open);
        open.retain(|id| id != chat_id);
        while open.len() >= MOST_OPEN_CHATS {
            let idle = open.iter().position(|id| self.hub.written(id).is_none());
            let Some(idle) = idle.and_then(|index| open.remove(index)) else { break };
            self.harness.leave(&idle);
        }
        open.push_back(chat_id.into());
        Ok(plans)
    }

    pub(super) fn leave_all(&self) {
        locked(&self.open).drain(..).for_each(|id| self.harness.leave(&id));
    }

    /// In PyHarness's shape, with `is_error` on a tool's result.
    pub(super) fn messages(&self, chat_id: &str) -> Result<Vec<Value>, StoreError> {
        let flat = |message: &Message| {
            let mut flat = json!(FlatMessage::of(message));
            if let Some(result) = message.tool_results().next() {
                flat["is_error"] = result.is_error.into();
            }
            flat
        };
        Ok(self.harness.chats().messages(chat_id)?.iter().map(flat).collect())
    }
}
