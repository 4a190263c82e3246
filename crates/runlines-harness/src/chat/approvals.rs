use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use runlines_agent::guard::{Approval, Approver};
use runlines_core::trace::ToolUse;
use runlines_core::{ToolCall, locked};
use tokio::sync::oneshot;

use super::Happening;
use super::event::ChatEventSender;

/// Asks through a chat's events. The guard asks one question at a time.
pub(super) struct Approvals {
    event_sender: ChatEventSender,
    asked: AtomicU64,
    open: Mutex<Option<Question>>,
}

struct Question {
    id: u64,
    request: Happening,
    answer: oneshot::Sender<Approval>,
}

impl Approvals {
    pub(super) fn new(event_sender: ChatEventSender) -> Self {
        Self { event_sender, asked: AtomicU64::new(0), open: None.into() }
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
    async fn approve(&self, call: &ToolCall) -> Approval {
        let id = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
        let ToolUse { tool_name: tool, arguments, .. } = ToolUse::of(call, None);
        let request = Happening::ApprovalRequested { approval_id: id, tool, arguments };
        let (answer, answered) = oneshot::channel();
        *locked(&self.open) = Some(Question { id, request: request.clone(), answer });
        let mut settled = Settled { approvals: self, id, approval: Approval::No };
        self.event_sender.notify(request);
        settled.approval = answered.await.unwrap_or(Approval::No);
        settled.approval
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
        let settled = Happening::ApprovalSettled { approval_id: self.id, approval: self.approval };
        self.approvals.event_sender.notify(settled);
    }
}
