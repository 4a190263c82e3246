use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::guard::{Approval, Approver};
use runlines_core::trace::ToolUse;
use runlines_core::{ToolCall, locked};
use tokio::sync::oneshot;

use super::Happening;
use super::event::ChatEventSender;
use super::turn_keeper::TurnKeeper;
use super::turn_state::Question;
use super::work::WorkStatus;

/// Asks through a chat's events and its stored turn. The guard asks one question at a time.
pub(super) struct Approvals {
    event_sender: ChatEventSender,
    keeper: Arc<TurnKeeper>,
    asked: AtomicU64,
    /// Of the turn under way.
    patience: Mutex<Option<Duration>>,
    open: Mutex<Option<OpenQuestion>>,
}

struct OpenQuestion {
    id: u64,
    request: Happening,
    answer: oneshot::Sender<Approval>,
}

impl Approvals {
    pub(super) fn new(event_sender: ChatEventSender, keeper: Arc<TurnKeeper>) -> Self {
        let (asked, patience, open) = Default::default();
        Self { event_sender, keeper, asked, patience, open }
    }

    pub(super) fn set_patience(&self, patience: Option<Duration>) {
        *locked(&self.patience) = patience;
    }

    pub(super) fn open_request(&self) -> Option<Happening> {
        locked(&self.open).as_ref().map(|question| question.request.clone())
    }

    /// Whether that question was still open.
    pub(super) fn answer(&self, id: u64, approval: Approval) -> bool {
        let question = locked(&self.open).take_if(|question| question.id == id);
        question.is_some_and(|question| question.answer.send(approval).is_ok())
    }
}

#[async_trait]
impl Approver for Approvals {
    async fn approve(&self, subagent: Option<&str>, call: &ToolCall) -> Option<Approval> {
        let id = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
        let ToolUse { tool_name: tool, arguments, .. } = ToolUse::of(call, None);
        let patience = *locked(&self.patience);
        self.keeper.change(|state| {
            state.set_status(subagent, &call.id, WorkStatus::Waiting);
            state.approval = Some(Question {
                approval_id: id,
                tool: tool.clone(),
                arguments: arguments.clone(),
                subagent: subagent.and_then(|id| Some(state.subagent(id)?.name.clone())),
                patience_seconds: patience.map(|patience| patience.as_secs()),
            });
        });
        let request = Happening::ApprovalRequested { approval_id: id, tool, arguments };
        let (answer, answered) = oneshot::channel();
        *locked(&self.open) = Some(OpenQuestion { id, request: request.clone(), answer });
        let mut settled = Settled { approvals: self, id, approval: Approval::No };
        self.event_sender.notify(request);
        let answered = tokio::time::timeout(patience.unwrap_or(Duration::MAX), answered);
        settled.approval = answered.await.ok()?.ok()?;
        Some(settled.approval)
    }
}

/// Closes the question however the wait ends: by an answer, a timeout or a cancelled turn.
struct Settled<'a> {
    approvals: &'a Approvals,
    id: u64,
    approval: Approval,
}

impl Drop for Settled<'_> {
    fn drop(&mut self) {
        *locked(&self.approvals.open) = None;
        self.approvals.keeper.change(|state| state.approval = None);
        let settled = Happening::ApprovalSettled { approval_id: self.id, approval: self.approval };
        self.approvals.event_sender.notify(settled);
    }
}
