//! What is stored of a turn besides its messages. Its JSON is a part of the chat store's format.

use runlines_agent::delegation::{Delegated, ReportStatus};
use runlines_core::text::excerpt;
use runlines_core::{Message, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TurnStatus;
use super::work::{Work, WorkStatus, open_subagent};

const NOTE_CHARS: usize = 500;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TurnState {
    /// The name of its `TurnLock`, until it ends.
    pub(super) lock: Option<String>,
    pub(super) end: Option<TurnStatus>,
    pub(super) error: Option<String>,
    /// What the model has written that is no message yet.
    pub(super) draft: String,
    pub(super) cut: Option<Cut>,
    pub(super) retrying: Option<Retrying>,
    pub(super) approval: Option<Question>,
    /// One for each call in the turn's messages, in their order.
    pub(super) calls: Vec<Work>,
}

/// A stored reply that is not whole.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Cut {
    /// Its place in the chat.
    pub(super) message: usize,
    pub(super) why: String,
}

/// The latest failure of a model call that is being made again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Retrying {
    pub failures: u32,
    pub error: String,
    pub wait_seconds: f64,
}

/// A call that waits for approval.
#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    pub approval_id: u64,
    pub tool: String,
    pub arguments: Value,
    /// The name of the subagent that asks.
    pub subagent: Option<String>,
    /// After how long silence refuses it.
    pub patience_seconds: Option<u64>,
}

impl TurnState {
    /// For a turn of which only the messages were stored.
    pub(super) fn of(messages: &[Message]) -> Self {
        let mut state = Self::default();
        messages.iter().for_each(|message| state.add_message(None, message));
        state
    }

    pub(super) fn add_message(&mut self, subagent: Option<&str>, message: &Message) {
        if subagent.is_none() && message.role == Role::Assistant {
            (self.draft, self.retrying) = Default::default();
        }
        if let Some(calls) = self.calls_of(subagent) {
            calls.extend(message.tool_calls().map(Work::queued));
        }
        for result in message.tool_results() {
            let status = WorkStatus::of(result);
            // A subagent's results are stored nowhere else.
            let is_noted = subagent.is_some() && status == WorkStatus::Error;
            if let Some(call) = self.open_call(subagent, &result.call_id) {
                call.end(status, is_noted.then(|| excerpt(&result.content, NOTE_CHARS)));
            }
        }
    }

    pub(super) fn add_news(&mut self, subagent: Option<&str>, news: &Delegated) {
        match news {
            Delegated::SubagentStart { id, name, .. } => {
                // A call that starts subagents runs alone.
                let mut calls = self.calls_of(subagent).into_iter().flatten();
                if let Some(call) = calls.find(|call| call.status == WorkStatus::Running) {
                    call.parts.push(Work::new(id, name, WorkStatus::Running));
                }
            }
            Delegated::SubagentComplete { id, report, .. } => {
                let status = match report.status {
                    ReportStatus::Ok => WorkStatus::Ok,
                    ReportStatus::Timeout => WorkStatus::Timeout,
                    ReportStatus::Error => WorkStatus::Error,
                };
                if let Some(subagent) = self.subagent(id) {
                    subagent.end(status, report.error.as_ref().map(|why| excerpt(why, NOTE_CHARS)));
                }
            }
            _ => {}
        }
    }

    pub(super) fn set_status(&mut self, subagent: Option<&str>, call_id: &str, status: WorkStatus) {
        if let Some(call) = self.open_call(subagent, call_id) {
            call.status = status;
        }
    }

    pub(super) fn set_progress(&mut self, call_id: &str, progress: &str) {
        if let Some(call) = self.open_call(None, call_id) {
            call.note = Some(excerpt(progress, NOTE_CHARS));
        }
    }

    /// Nothing of the turn runs any more. `status` goes to the work that was under way.
    pub(super) fn halt(&mut self, status: WorkStatus) {
        (self.retrying, self.approval) = (None, None);
        self.calls.iter_mut().for_each(|call| call.end(status, None));
    }

    pub(super) fn subagent(&mut self, id: &str) -> Option<&mut Work> {
        open_subagent(&mut self.calls, id)
    }

    /// Why the draft of a turn that is over is no whole reply.
    pub(super) fn why_draft_is_cut(&self) -> &'static str {
        match self.end {
            Some(TurnStatus::Cancelled) => "the reply was stopped before its end",
            _ => "the reply broke off here",
        }
    }

    fn calls_of(&mut self, subagent: Option<&str>) -> Option<&mut Vec<Work>> {
        match subagent {
            Some(id) => self.subagent(id).map(|subagent| &mut subagent.parts),
            None => Some(&mut self.calls),
        }
    }

    fn open_call(&mut self, subagent: Option<&str>, id: &str) -> Option<&mut Work> {
        self.calls_of(subagent)?.iter_mut().find(|call| call.id == id && call.is_open())
    }
}
