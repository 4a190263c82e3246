use std::borrow::Cow;

use async_trait::async_trait;
use runlines_agent::{AgentEvent, Fatal, Sink};
use runlines_core::env::Secrets;
use runlines_core::trace::ToolUse;
use runlines_core::{Message, Part, Role, ToolCall};
use runlines_tools::StoreError;
use runlines_tools::chats::ChatStore;

use super::Happening;
use super::event::ChatEventSender;

/// Stores each message of a chat before anything acts on it, and tells the listener.
pub(super) struct ChatRecorder {
    pub(super) store: ChatStore,
    pub(super) event_sender: ChatEventSender,
    pub(super) secrets: Secrets,
}

impl ChatRecorder {
    pub(super) fn keep(&self, message: &Message) -> Result<(), StoreError> {
        let message = self.without_secrets(message);
        self.store.append(&self.event_sender.chat_id, &message)?;
        self.announce(None, &message);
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
            if let Cow::Owned(hidden) = self.secrets.hide(text) {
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
            (None, AgentEvent::Stepped(message)) => self.keep(message)?,
            (_, AgentEvent::Stepped(message)) => {
                self.announce(subagent, &self.without_secrets(message))
            }
            (_, AgentEvent::Delegated(news)) => {
                self.event_sender.notify_of(subagent, Happening::Delegated(news.clone()))
            }
            _ => {}
        }
        Ok(())
    }

    fn progress(&self, call: &ToolCall, message: &str) {
        let message = self.secrets.hide(message).into();
        self.event_sender.notify(Happening::ToolProgress { call_id: call.id.clone(), message });
    }
}
