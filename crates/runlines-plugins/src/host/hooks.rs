use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::{AgentEvent, Fatal, Hook, ToolError};
use runlines_core::{Message, ToolCall};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::plugin::Plugin;
use super::session::within;
use super::{Notice, Plugins};
use crate::python::{FlatCall, FlatMessage, harness_events, opening_events, rebuilt};
use crate::rpc::{Request, RpcError};

const HOOK_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Ruling {
    allowed: bool,
    reason: String,
}

#[async_trait]
impl Hook for Plugins {
    async fn observe(&self, event: AgentEvent<'_>) {
        self.notify(|| harness_events(&event)).await;
    }

    /// A hook that fails ends the turn: it may be there to keep something from the model.
    async fn rewrite(&self, messages: &[Message]) -> Result<Option<Vec<Message>>, Fatal> {
        self.notify(|| opening_events(messages)).await;
        let mut rewritten: Option<Vec<Message>> = None;
        for plugin in self.with_hook(&["build_request"]) {
            let given = rewritten.as_deref().unwrap_or(messages);
            let flat: Vec<_> = given.iter().map(FlatMessage::of).collect();
            let returned = plugin.ask("hooks/rewrite", json!(flat)).await;
            let returned = returned.map_err(|error| plugin.failure("build_request", &error))?;
            rewritten = Some(rebuilt(returned, given));
        }
        Ok(rewritten)
    }

    async fn permit(&self, call: &ToolCall) -> Result<(), ToolError> {
        for plugin in self.with_hook(&["pre_tool_execution"]) {
            let why = match plugin.ask("hooks/permit", json!(FlatCall::of(call))).await {
                Ok(Ruling { allowed: true, .. }) => continue,
                Ok(Ruling { reason, .. }) if reason.is_empty() => {
                    format!("{} said no", plugin.name)
                }
                Ok(Ruling { reason, .. }) => reason,
                Err(error) => plugin.failure("pre_tool_execution", &error),
            };
            return Err(ToolError(format!("the call was refused: {why}")));
        }
        Ok(())
    }
}

impl Plugins {
    async fn notify(&self, events: impl Fn() -> Vec<Value>) {
        for plugin in self.with_hook(&["observe", "session_started", "session_finished"]) {
            let events = events();
            if events.is_empty() || plugin.deaf.load(Ordering::Relaxed) {
                continue;
            }
            if let Err(error) = plugin.ask::<()>("hooks/observe", events.into()).await {
                // One that hangs would otherwise delay every later event.
                plugin.deaf.fetch_or(matches!(error, RpcError::Silent(_)), Ordering::Relaxed);
                let error = plugin.failure("observe", &error);
                self.announce(Notice::Failed { name: plugin.name.clone(), error });
            }
        }
    }

    fn with_hook(&self, hooks: &[&str]) -> Vec<Arc<Plugin>> {
        let mut plugins = self.loaded();
        plugins.retain(|plugin| hooks.iter().any(|hook| plugin.session().has_hook(hook)));
        plugins
    }
}

impl Plugin {
    async fn ask<T: DeserializeOwned>(&self, method: &str, value: Value) -> Result<T, RpcError> {
        let session = self.live_session().await?;
        let request = Request::new(method, json!({"value": value}));
        let answer = within(HOOK_TIMEOUT, session.peer.link.request(request)).await;
        // A hook that is stuck may block the whole process.
        if matches!(answer, Err(RpcError::Silent(_))) {
            session.peer.link.retire();
        }
        Ok(serde_json::from_value(answer?)?)
    }
}
