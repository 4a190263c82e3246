use async_trait::async_trait;
use runlines_core::{Message, ToolCall};
use serde::Serialize;

use super::Fatal;
use crate::delegation::Delegated;

/// What happens in a turn.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentEvent<'a> {
    /// The model called tools, or a tool gave its result.
    Stepped(&'a Message),
    ToolStarting {
        call: &'a ToolCall,
        read_only: bool,
    },
    /// The model's last message of the turn.
    Answered(&'a Message),
    /// An event of a subagent's own turn.
    Nested {
        subagent: &'a str,
        event: &'a AgentEvent<'a>,
    },
    /// A subagent or a plan has begun, moved on or ended.
    #[serde(untagged)]
    Delegated(&'a Delegated),
}

/// The loop waits for each event to be taken, so a sink can store it before anything acts on it.
#[async_trait]
pub trait Sink: Send + Sync {
    async fn emit(&self, event: AgentEvent<'_>) -> Result<(), Fatal>;

    /// A running tool says how far it has come.
    fn progress(&self, _call: &ToolCall, _message: &str) {}
}

/// Keeps nothing.
#[async_trait]
impl Sink for () {
    async fn emit(&self, _: AgentEvent<'_>) -> Result<(), Fatal> {
        Ok(())
    }
}
