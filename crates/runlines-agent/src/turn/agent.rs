use std::borrow::Cow;
use std::sync::Arc;

use runlines_core::{Message, Role};
use runlines_llm::{Reply, Request};
use tokio_util::sync::CancellationToken;

use super::calls::Offer;
use super::{AgentEvent, Fatal, Hook, Model, Sink, ToolProvider};
use crate::delegation::Lineage;

pub const DEFAULT_MAX_STEPS: u32 = 32;

/// A model with tools, made for one turn.
pub struct Agent<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) providers: &'a [Arc<dyn ToolProvider>],
    pub(crate) hooks: &'a [Arc<dyn Hook>],
    pub(crate) lineage: Lineage,
    pub(super) cancel: CancellationToken,
    max_steps: u32,
}

/// How a turn ended.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a turn has one, which is taken apart at once")]
pub enum TurnEnd {
    Answered(Reply),
    /// The model was still calling tools after `max_steps` calls.
    OutOfSteps,
}

/// The error of a turn that was cancelled. Each of its tool calls has a result.
#[derive(Debug, thiserror::Error)]
#[error("the turn was cancelled")]
pub struct Cancelled;

impl<'a> Agent<'a> {
    /// `max_steps` is the most model calls in one turn. Of two tools with one name, that of the
    /// earlier provider is offered.
    pub fn new(
        model: &'a dyn Model,
        providers: &'a [Arc<dyn ToolProvider>],
        max_steps: u32,
    ) -> Self {
        let (lineage, cancel) = Default::default();
        Self { model, providers, hooks: &[], lineage, cancel, max_steps }
    }

    /// Hooks are asked in order, for subagents too.
    pub fn with_hooks(self, hooks: &'a [Arc<dyn Hook>]) -> Self {
        Self { hooks, ..self }
    }

    pub fn with_cancel(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// Runs to the end of the turn. `messages` may stop anywhere in it, and the loop goes on from
    /// there. Tool calls and results are added to `messages`; the answer is not.
    pub async fn run(
        &self,
        messages: &mut Vec<Message>,
        sink: &dyn Sink,
    ) -> Result<TurnEnd, Fatal> {
        let this_turn = messages.iter().rev().take_while(|message| message.role != Role::User);
        let mut steps = this_turn.filter(|message| message.role == Role::Assistant).count();
        let mut offer = Offer::of(self.providers).await?;
        loop {
            if self.answer_calls(&offer, messages, sink).await? {
                offer = Offer::of(self.providers).await?;
            }
            if steps >= self.max_steps as usize && !self.cancel.is_cancelled() {
                return Ok(TurnEnd::OutOfSteps);
            }
            let reply = self.cancel.run_until_cancelled(self.ask(messages, &offer)).await;
            let reply = reply.ok_or(Cancelled)??;
            steps += 1;
            if self.providers.is_empty() || reply.message.tool_calls().next().is_none() {
                self.emit(AgentEvent::Answered(&reply.message), sink).await?;
                return Ok(TurnEnd::Answered(reply));
            }
            self.emit(AgentEvent::Stepped(&reply.message), sink).await?;
            messages.push(reply.message);
        }
    }

    async fn ask(&self, messages: &[Message], offer: &Offer<'_>) -> Result<Reply, Fatal> {
        let mut outgoing = Cow::Borrowed(messages);
        for hook in self.hooks {
            if let Some(rewritten) = hook.rewrite(&outgoing).await? {
                outgoing = rewritten.into();
            }
        }
        self.model.reply(Request { tools: &offer.specs, ..Request::new(&outgoing) }).await
    }

    pub(crate) async fn emit(&self, event: AgentEvent<'_>, sink: &dyn Sink) -> Result<(), Fatal> {
        let nested = |subagent| AgentEvent::Nested { subagent, event: &event };
        let event = self.lineage.subagent().map_or(event, nested);
        sink.emit(event).await?;
        for hook in self.hooks {
            hook.observe(event).await;
        }
        Ok(())
    }
}
