use std::sync::Arc;

use runlines_agent::delegation::Delegated;
use runlines_agent::guard::Approval;
use runlines_core::Spend;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Hears every chat's events, in order. It is called inside the turn, so it must be quick.
pub type Listener = Arc<dyn Fn(ChatEvent) + Send + Sync>;

#[derive(Clone, Debug, Serialize)]
pub struct ChatEvent {
    #[serde(flatten)]
    pub what: Happening,
    pub chat_id: String,
    /// The id of the subagent in whose turn it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
}

/// A turn begins with `UserMessage`, unless it is retried, and ends with `TurnEnded`, after which nothing of it runs.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Happening {
    UserMessage {
        text: String,
    },
    /// A piece of what the model is writing.
    Text {
        text: String,
    },
    /// A model call failed and will be made again. The pieces that it wrote are void.
    Retrying {
        error: String,
        wait_seconds: f64,
    },
    /// `arguments` is a string if the model sent broken JSON.
    ToolCalled {
        call_id: String,
        tool: String,
        arguments: Value,
    },
    ToolProgress {
        call_id: String,
        message: String,
    },
    ToolResult {
        call_id: String,
        tool: String,
        is_error: bool,
        content: String,
    },
    /// Answer it with [`crate::Harness::approve`].
    ApprovalRequested {
        approval_id: u64,
        tool: String,
        arguments: Value,
    },
    /// `approval` is `no` as well when nobody answered.
    ApprovalSettled {
        approval_id: u64,
        approval: Approval,
    },
    TurnEnded(TurnReport),
    #[serde(untagged)]
    Delegated(Delegated),
}

#[derive(Clone, Debug, Serialize)]
pub struct TurnReport {
    pub status: TurnStatus,
    /// Empty unless the model answered.
    pub answer: String,
    /// Why the answer is not whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<String>,
    pub error: Option<String>,
    /// Subagents and summaries included.
    pub spend: Spend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Answered,
    /// The model was still calling tools at its limit of steps.
    OutOfSteps,
    Cancelled,
    Error,
}

/// The way to the listener from one chat.
#[derive(Clone)]
pub(super) struct ChatEventSender {
    pub(super) chat_id: String,
    pub(super) listener: Listener,
}

impl ChatEventSender {
    pub(super) fn notify(&self, what: Happening) {
        self.notify_of(None, what);
    }

    pub(super) fn notify_of(&self, subagent: Option<&str>, what: Happening) {
        let (chat_id, subagent) = (self.chat_id.clone(), subagent.map(Into::into));
        (self.listener)(ChatEvent { what, chat_id, subagent });
    }
}
