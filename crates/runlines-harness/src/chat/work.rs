//! A turn's tool calls and subagents, as a tree.

use runlines_agent::CALL_CANCELLED;
use runlines_agent::guard::was_refused;
use runlines_core::{ToolCall, ToolResult};
use serde::{Deserialize, Serialize};

/// The result of a call that was open when its process died.
pub(super) const CALL_CUT_OFF: &str = "the call was cut off, and may have run";

/// A call, whose parts are the subagents that it started, or a subagent, whose parts are its calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub id: String,
    pub name: String,
    pub status: WorkStatus,
    /// How far it has come, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Work>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkStatus {
    /// It has not begun.
    Queued,
    /// For the user's approval.
    Waiting,
    Running,
    Ok,
    Error,
    Timeout,
    Refused,
    Cancelled,
    /// Its process died.
    CutOff,
}

impl WorkStatus {
    pub(super) fn of(result: &ToolResult) -> Self {
        match result.content.as_str() {
            _ if !result.is_error => Self::Ok,
            _ if was_refused(result) => Self::Refused,
            CALL_CANCELLED => Self::Cancelled,
            CALL_CUT_OFF => Self::CutOff,
            _ => Self::Error,
        }
    }
}

impl Work {
    pub(super) fn new(id: &str, name: &str, status: WorkStatus) -> Self {
        Self { id: id.into(), name: name.into(), status, note: None, parts: Vec::new() }
    }

    pub(super) fn queued(call: &ToolCall) -> Self {
        Self::new(&call.id, &call.name, WorkStatus::Queued)
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.status, WorkStatus::Queued | WorkStatus::Waiting | WorkStatus::Running)
    }

    /// Ends it, and whatever still runs inside it. What has ended stays as it is.
    pub(super) fn end(&mut self, status: WorkStatus, note: Option<String>) {
        if self.is_open() {
            (self.status, self.note) = (status, note);
            let inside = if status == WorkStatus::CutOff { status } else { WorkStatus::Cancelled };
            self.parts.iter_mut().for_each(|part| part.end(inside, None));
        }
    }

    /// Marks it as waiting if one of its parts waits and the others can do nothing meanwhile.
    pub(super) fn show_waiting(&mut self) {
        self.parts.iter_mut().for_each(Self::show_waiting);
        let has = |status| self.parts.iter().any(|part| part.status == status);
        if has(WorkStatus::Waiting) && !has(WorkStatus::Running) {
            self.status = WorkStatus::Waiting;
        }
    }
}

/// The subagent with this id that has not ended, at any depth below `calls`.
pub(super) fn open_subagent<'a>(calls: &'a mut [Work], id: &str) -> Option<&'a mut Work> {
    let subagents = calls.iter_mut().flat_map(|call| &mut call.parts);
    subagents.filter(|subagent| subagent.is_open()).find_map(|subagent| match subagent.id == id {
        true => Some(subagent),
        false => open_subagent(&mut subagent.parts, id),
    })
}
