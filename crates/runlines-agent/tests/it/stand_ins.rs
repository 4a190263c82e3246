//! A scripted model and tools. With the clock paused, their sleeps take no real time.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::{
    Agent, AgentEvent, Caller, Fatal, Hook, Model, Sink, Tool, ToolError, ToolProvider,
};
use runlines_core::{Message, Part, Role, ToolCall, ToolSpec};
use runlines_llm::{Reply, Request};
use serde_json::{Value, json};

type Script = Box<dyn Fn(Request<'_>) -> Result<Message, Fatal> + Send + Sync>;

pub(crate) struct Scripted {
    script: Script,
    pub(crate) requests: Mutex<Vec<Vec<Message>>>,
}

impl Scripted {
    pub(crate) fn new(
        script: impl Fn(Request<'_>) -> Result<Message, Fatal> + Send + Sync + 'static,
    ) -> Self {
        Self { script: Box::new(script), requests: Mutex::default() }
    }

    /// Makes `calls`, then says "done".
    pub(crate) fn calling(calls: &[(&str, Value)]) -> Self {
        let calls = calling(calls);
        Self::new(move |request| {
            Ok(if has_results(request) { Message::assistant("done") } else { calls.clone() })
        })
    }
}

#[async_trait]
impl Model for Scripted {
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Fatal> {
        self.requests.lock().unwrap().push(request.messages.to_vec());
        let message = (self.script)(request)?;
        Ok(Reply::of(message))
    }
}

/// The calls get the ids `c0`, `c1` and so on. Arguments that are a string are sent as that text.
pub(crate) fn calling(calls: &[(&str, Value)]) -> Message {
    let part = |(index, (name, arguments)): (usize, &(&str, Value))| {
        let arguments = runlines_core::text::text_of(arguments);
        Part::ToolCall(ToolCall { id: format!("c{index}"), name: (*name).into(), arguments })
    };
    Message::new(Role::Assistant, calls.iter().enumerate().map(part).collect())
}

pub(crate) fn has_results(request: Request<'_>) -> bool {
    request.messages.last().unwrap().role == Role::Tool
}

pub(crate) fn task_of(request: Request<'_>) -> String {
    request.messages.iter().find(|message| message.role == Role::User).unwrap().text().into()
}

pub(crate) fn results(messages: &[Message]) -> Vec<&str> {
    messages.iter().flat_map(Message::tool_results).map(|result| result.content.as_str()).collect()
}

/// `read` is read-only and `fs_write` is not. Each sleeps `seconds`, then says `say`, `times` times.
pub(crate) struct Sleepers;

#[async_trait]
impl ToolProvider for Sleepers {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        let tool = |name: &str| Tool {
            spec: ToolSpec { name: name.into(), description: String::new(), parameters: json!({}) },
            read_only: name == "read",
            timeout: None,
        };
        Ok(vec![tool("read"), tool("fs_write")])
    }

    async fn call(&self, _: &str, arguments: Value, _: &Caller<'_>) -> Result<String, ToolError> {
        assert!(arguments["panic"].is_null());
        tokio::time::sleep(Duration::from_secs(arguments["seconds"].as_u64().unwrap_or(0))).await;
        Ok(arguments["say"]
            .as_str()
            .unwrap_or("ran")
            .repeat(arguments["times"].as_u64().unwrap_or(1) as usize))
    }
}

/// Every event as JSON.
#[derive(Default)]
pub(crate) struct Log(pub(crate) Mutex<Vec<Value>>);

impl Log {
    pub(crate) fn of_type(&self, kind: &str) -> Vec<Value> {
        self.0.lock().unwrap().iter().filter(|event| event["type"] == kind).cloned().collect()
    }
}

#[async_trait]
impl Sink for Log {
    async fn emit(&self, event: AgentEvent<'_>) -> Result<(), Fatal> {
        self.0.lock().unwrap().push(serde_json::to_value(event)?);
        Ok(())
    }
}

pub(crate) struct Played {
    pub(crate) messages: Vec<Message>,
    pub(crate) log: Log,
    pub(crate) seconds: u64,
}

/// A turn that begins with "go", with the sleepers and `more` as its tools.
pub(crate) async fn play(
    model: &Scripted,
    more: &[Arc<dyn ToolProvider>],
    hooks: &[Arc<dyn Hook>],
) -> Result<Played, Fatal> {
    let providers = [&[Arc::new(Sleepers) as _], more].concat();
    let (mut messages, log) = (vec![Message::user("go")], Log::default());
    let started = tokio::time::Instant::now();
    Agent::new(model, &providers, 4).with_hooks(hooks).run(&mut messages, &log).await?;
    Ok(Played { messages, log, seconds: started.elapsed().as_secs() })
}
