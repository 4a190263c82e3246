use std::sync::Mutex;

use runlines_core::{ToolCall, locked};
use runlines_llm::{Client, Patience};

use super::parts::embed_directly;
use super::{Agent, Fatal, Sink, ToolError};

/// The agent behind a tool call.
pub struct Caller<'a>(pub(super) Option<&'a Parent<'a>>);

/// What a tool needs in order to start agents of its own.
pub(crate) struct Parent<'a> {
    pub(crate) agent: &'a Agent<'a>,
    pub(crate) sink: &'a dyn Sink,
    pub(crate) call: &'a ToolCall,
    pub(super) fatal: Mutex<Option<Fatal>>,
}

impl<'a> Caller<'a> {
    /// For a call that no agent makes.
    pub fn none() -> Caller<'static> {
        Caller(None)
    }

    /// Tells whoever watches how far the call has come.
    pub fn progress(&self, message: &str) {
        if let Some(parent) = self.0 {
            parent.sink.progress(parent.call, message);
        }
    }

    /// One vector for each text, paid for by the agent that called the tool.
    pub async fn embed(
        &self,
        client: &Client,
        texts: &[String],
        patience: Patience,
    ) -> Result<Vec<Vec<f32>>, ToolError> {
        let Some(parent) = self.0 else { return embed_directly(client, texts, patience).await };
        parent.agent.model.embed(client, texts, patience).await.map_err(|error| parent.fail(error))
    }

    pub(crate) fn parent(&self) -> Result<&'a Parent<'a>, ToolError> {
        self.0.ok_or_else(|| ToolError("only an agent can call this tool".into()))
    }
}

impl Parent<'_> {
    /// What the tool returns for `error`. Unless that is a [`ToolError`], the turn ends with it,
    /// and the call gets no result.
    pub(crate) fn fail(&self, error: Fatal) -> ToolError {
        let told = ToolError(error.to_string());
        if !error.is::<ToolError>() {
            *locked(&self.fatal) = Some(error);
        }
        told
    }
}
