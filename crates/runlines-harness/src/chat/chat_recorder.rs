use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use runlines_agent::delegation::Delegated;
use runlines_agent::workflow::Plans;
use runlines_agent::{AgentEvent, Fatal, Sink};
use runlines_core::trace::ToolUse;
use runlines_core::{Message, Part, Role, ToolCall};
use runlines_tools::StoreError;

use super::Happening;
use super::event::ChatEventSender;
use super::turn_keeper::TurnKeeper;
use super::work::WorkStatus;

/// Stores each message of a chat before anything acts on it, and tells the listener.
pub(super) struct ChatRecorder {
    pub(super) keeper: Arc<TurnKeeper>,
    pub(super) plans: Arc<Plans>,
    pub(super) event_sender: ChatEventSender,
}

impl ChatRecorder {
    /// `cut` is why it is no whole reply.
    pub(super) fn keep(&self, message: &Message, cut: Option<&str>) -> Result<(), StoreError> {
        let message = self.without_secrets(message);
        self.keeper.append(&message, cut)?;
        self.announce(None, &message);
        Ok(())
    }

    fn keep_news(&self, subagent: Option<&str>, news: &Delegated) -> Result<(), StoreError> {
        self.keeper.change(|state| state.add_news(subagent, news));
        if !matches!(news, Delegated::SubagentStart { .. } | Delegated::SubagentComplete { .. }) {
            self.keeper.write_plans(&self.plans.all())?;
        }
        self.event_sender.notify_of(subagent, Happening::Delegated(news.clone()));
        Ok(())
    }

    fn announce(&self, subagent: Option<&str>, message: &Message) {
        let notify = |what| self.event_sender.notify_of(subagent, what);
        if message.role == Role::User {
            notify(Happening::UserMessage { text: message.text().into() });
        }
        for call in message.tool_calls() {
            let ToolUse { tool_name: tool, arguments, .. } = ToolUse::of(call, None);
            notify(Happening::ToolCalled { call_id: call.id.clone(), tool, arguments });
        }
        for result in message.tool_results().cloned() {
            let runlines_core::ToolResult { call_id, name: tool, content, is_error } = result;
            notify(Happening::ToolResult { call_id, tool, is_error, content });
        }
    }

    fn without_secrets(&self, message: &Message) -> Message {
        let mut message = message.clone();
        for part in &mut message.parts {
            let text = match part {
                Part::Text(text) | Part::BesideCall(text) | Part::Reasoning(text) => text,
                Part::HostedCall(hosted) => {
                    hosted.result = None;
                    &mut hosted.call.arguments
                }
                Part::ToolCall(call) => &mut call.arguments,
                Part::ToolResult(result) => &mut result.content,
                Part::Image(_) | Part::Audio(_) => continue,
            };
            if let Cow::Owned(hidden) = self.keeper.secrets.hide(text) {
                *text = hidden;
            }
        }
        message
    }
}

#[async_trait]
impl Sink for ChatRecorder {
    async fn emit(&self, event: AgentEvent<'_>) -> Result<(), Fatal> {
        let (subagent, event) = match event {
            AgentEvent::Nested { subagent, event } => (Some(subagent), *event),
            own => (None, own),
        };
        match (subagent, event) {
            (None, AgentEvent::Stepped(message)) => self.keep(message, None)?,
            (_, AgentEvent::Stepped(message)) => {
                let message = self.without_secrets(message);
                self.keeper.change(|state| state.add_message(subagent, &message));
                self.announce(subagent, &message);
            }
            (_, AgentEvent::ToolStarting { call, .. }) => self
                .keeper
                .change(|state| state.set_status(subagent, &call.id, WorkStatus::Running)),
            (_, AgentEvent::Delegated(news)) => self.keep_news(subagent, news)?,
            _ => {}
        }
        Ok(())
    }

    fn progress(&self, call: &ToolCall, message: &str) {
        let message = self.keeper.secrets.hide(message).into_owned();
        self.keeper.change(|state| state.set_progress(&call.id, &message));
        self.event_sender.notify(Happening::ToolProgress { call_id: call.id.clone(), message });
    }
}
