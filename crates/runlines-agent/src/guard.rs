//! Risky tools run only with approval.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use runlines_core::{ToolCall, ToolResult};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::{Hook, ToolError};

/// The built-in tools that change files or run code.
pub const RISKY_TOOLS: [&str; 4] = ["python_exec", "shell_exec", "fs_write", "fs_delete"];
const REFUSED: &str = " was not approved: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    Once,
    /// This call, and later calls of the same tool in this chat.
    Chat,
    No,
}

/// Someone who can be asked.
#[async_trait]
pub trait Approver: Send + Sync {
    /// `None` if nobody answered.
    async fn approve(&self, subagent: Option<&str>, call: &ToolCall) -> Option<Approval>;
}

/// Whether this is the result of a call that the guard did not let run.
pub fn was_refused(result: &ToolResult) -> bool {
    let rest = result.content.strip_prefix(&result.name);
    result.is_error && rest.is_some_and(|rest| rest.starts_with(REFUSED))
}

/// The one place that decides on a risky call. Each chat or trial has its own.
pub struct Guard {
    /// Held while a question is open, so that subagents ask one at a time.
    approved: Mutex<HashSet<String>>,
    approver: Option<Arc<dyn Approver>>,
}

impl Guard {
    /// `approved` names the tools that need no asking; `*` stands for all. With no approver, the
    /// others are refused.
    pub fn new(approved: &[String], approver: Option<Arc<dyn Approver>>) -> Self {
        Self { approved: Mutex::new(approved.iter().cloned().collect()), approver }
    }

    /// Guards only those risky tools that are in `builtins`, so that a user's own tool which
    /// merely shares a name runs freely.
    pub fn over(mut self, builtins: &[String]) -> Self {
        let absent =
            RISKY_TOOLS.map(String::from).into_iter().filter(|name| !builtins.contains(name));
        self.approved.get_mut().extend(absent);
        self
    }
}

#[async_trait]
impl Hook for Guard {
    async fn permit(&self, call: &ToolCall) -> Result<(), ToolError> {
        self.permit_for(None, call).await
    }

    async fn permit_for(&self, subagent: Option<&str>, call: &ToolCall) -> Result<(), ToolError> {
        let name = &call.name;
        if !RISKY_TOOLS.contains(&name.as_str()) {
            return Ok(());
        }
        let mut approved = self.approved.lock().await;
        if approved.contains(name) || approved.contains("*") {
            return Ok(());
        }
        let refuse = |why| Err(ToolError(format!("{name}{REFUSED}{why}")));
        let Some(approver) = &self.approver else {
            return refuse("it is not in the `approve` list, and there is nobody to ask");
        };
        match approver.approve(subagent, call).await {
            Some(Approval::Once) => Ok(()),
            Some(Approval::Chat) => {
                approved.insert(name.clone());
                Ok(())
            }
            Some(Approval::No) => refuse("the user said no"),
            None => refuse("nobody answered"),
        }
    }
}
