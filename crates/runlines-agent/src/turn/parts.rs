//! The three things that the loop knows: a model, tool providers and hooks.

use std::time::Duration;

use async_trait::async_trait;
use runlines_core::{Message, ToolCall, ToolSpec};
use runlines_llm::{Client, Patience, Reply, Request};
use serde_json::Value;

use super::{AgentEvent, Caller};

/// Ends the turn. The model never sees it.
pub type Fatal = Box<dyn std::error::Error + Send + Sync>;

/// Goes back to the model as the call's result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(pub String);

/// Writes the agent's side of a conversation.
#[async_trait]
pub trait Model: Send + Sync {
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Fatal>;

    /// A call that is not part of the conversation: a subagent's, a planner's or a summary.
    /// A [`ToolError`] fails only the one who asked; any other error ends the turn.
    async fn reply_aside(&self, _aside: Aside<'_>, request: Request<'_>) -> Result<Reply, Fatal> {
        self.reply(request).await
    }

    /// A tool's call for embeddings, which is paid from the same budget as the replies.
    async fn embed(
        &self,
        client: &Client,
        texts: &[String],
        patience: Patience,
    ) -> Result<Vec<Vec<f32>>, Fatal> {
        Ok(embed_directly(client, texts, patience).await?)
    }
}

pub(super) async fn embed_directly(
    client: &Client,
    texts: &[String],
    patience: Patience,
) -> Result<Vec<Vec<f32>>, ToolError> {
    client.embed(texts, patience, &()).await.map_err(|error| ToolError(error.message))
}

/// Who makes a call outside the conversation.
#[derive(Clone, Copy, Debug)]
pub struct Aside<'a> {
    /// Unique within a turn, and the same when the turn is played again.
    pub asker: &'a str,
    /// The model that it asks for, if not the usual one.
    pub model: Option<&'a str>,
}

/// A tool as its provider offers it.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub spec: ToolSpec,
    /// It changes nothing, so it may run beside other calls, and again after a cut-off.
    pub read_only: bool,
    /// `None` takes the loop's default of two minutes.
    pub timeout: Option<Duration>,
}

/// Offers tools and runs them.
#[async_trait]
pub trait ToolProvider: Send + Sync {
    /// Called at every step, so that swapped plugins show: keep it cheap.
    async fn tools(&self) -> Result<Vec<Tool>, Fatal>;

    /// A call is cancelled by dropping its future.
    async fn call(
        &self,
        name: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError>;
}

/// Watches a turn, and may rewrite its requests or veto its tool calls.
#[async_trait]
pub trait Hook: Send + Sync {
    async fn observe(&self, _event: AgentEvent<'_>) {}

    /// Replaces the messages of the outgoing request only. `None` leaves them as they are.
    async fn rewrite(&self, _messages: &[Message]) -> Result<Option<Vec<Message>>, Fatal> {
        Ok(None)
    }

    /// An error, or a panic, vetoes the call.
    async fn permit(&self, _call: &ToolCall) -> Result<(), ToolError> {
        Ok(())
    }

    /// [`Self::permit`], for a hook that needs the id of the subagent that makes the call.
    async fn permit_for(&self, _subagent: Option<&str>, call: &ToolCall) -> Result<(), ToolError> {
        self.permit(call).await
    }
}
