use std::path::Path;

use runlines_core::env::Env;
use runlines_core::suite::RunnerTarget;
use runlines_core::trace::Span;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{is_hosted, worker_command};
use crate::process::{LineProcess, ProcessError};

/// Contains a JSON list of pairs: a provider's address, and the proxy's that stands for it.
pub const ROUTES_VARIABLE: &str = "RUNLINES_CAPTURE_ROUTES";

const MODULES: [(&str, &str); 2] =
    [("runner_turn", include_str!("runner_turn.py")), ("runner", include_str!("runner.py"))];
/// Each is run when the agent imports the module that it is named for.
const FRAMEWORKS: [(&str, &str); 2] = [
    ("langchain_core.tracers.context", include_str!("watch_langchain.py")),
    ("agents.tracing.provider", include_str!("watch_openai_agents.py")),
];
/// No variable points a client at the proxy that was made before it, as a hosted function's are, or
/// that is given the provider's address in code.
const CLIENTS: [(&str, &str); 3] = [
    ("httpx", include_str!("watch_httpx.py")),
    ("httpx2", include_str!("watch_httpx.py")),
    ("botocore.httpsession", include_str!("watch_botocore.py")),
];
const OPENAI_ADDRESS: &str = "\"https://api.openai.com/v1\"";
/// Modules that act differently when their address is not OpenAI's own.
const ADDRESS_READERS: [(&str, &str); 2] = [
    ("langchain_openai.chat_models.base", include_str!("watch_openai_address.py")),
    ("agents.models.openai_client_utils", include_str!("watch_openai_address.py")),
];

/// A long-lived Python process that calls a suite's runner, one call at a time.
pub struct RunnerWorker(LineProcess);

#[derive(Serialize)]
pub struct RunnerCall<'a> {
    pub function: &'a str,
    pub input: &'a Value,
    /// Set in the process before the call.
    pub env: &'a [(&'static str, String)],
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunnerAnswer {
    Text(String),
    /// An AgentCI trace.
    Trace(Value),
    Watched(Box<Watched>),
    /// The function raised. `passing` marks a connection, timeout or rate-limit error.
    Error {
        message: String,
        passing: bool,
        /// What it had said and done until then.
        #[serde(default)]
        seen: Option<Box<Watched>>,
    },
}

/// An answer in text, with what the agent's framework told of the way to it.
#[derive(Debug, Deserialize)]
pub struct Watched {
    pub text: String,
    /// Nodes, agents, handoffs and guardrails.
    pub spans: Vec<Span>,
    /// Every model call and tool call, in order.
    pub work: Span,
    /// The models' replies, in order.
    pub replies: Vec<WatchedReply>,
    /// Whether the framework ran the agent or its tools, so that a tool call would have been seen.
    pub saw_tools: bool,
    /// Whether work was done that may or may not have been this turn's.
    pub has_gaps: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct WatchedReply {
    pub text: String,
    /// The names of the tools that the request offered.
    pub tools: Vec<String>,
    /// The name and the arguments of each call of one of those.
    pub calls: Vec<(String, Value)>,
    /// Its content blocks or output items, as the provider or the framework spells them.
    pub blocks: Vec<Value>,
    pub finish: Option<String>,
    /// Why the call gave no reply.
    pub error: Option<String>,
}

/// The worker is of no more use.
#[derive(Debug, thiserror::Error)]
pub enum RunnerError {
    #[error(transparent)]
    Process(#[from] ProcessError),
    #[error("cannot import the runner: {0}")]
    Import(String),
    #[error("what the runner returned cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
}

impl RunnerWorker {
    /// Starts Python and imports the target's functions.
    pub async fn start(target: &RunnerTarget, dir: &Path, env: &Env) -> Result<Self, RunnerError> {
        let functions: Vec<_> = target.runner.iter().chain(&target.conversation_runner).collect();
        let first = functions.first().map_or("", |name| name.as_str());
        let (command, modules) =
            worker_command(first, &MODULES, target.python.as_deref(), dir, env)?;
        let mut worker = Self(LineProcess::start(command)?);
        let clients = CLIENTS.iter().filter(|_| target.capture);
        let routes = env.get(ROUTES_VARIABLE).filter(|_| target.capture).unwrap_or("[]");
        let stands_for_openai = !is_hosted(first) && routes.contains(OPENAI_ADDRESS);
        let clients = clients.chain(ADDRESS_READERS.iter().filter(|_| stands_for_openai));
        let start = json!({"params": {
            "modules": modules,
            "watchers": FRAMEWORKS.iter().chain(clients).collect::<Vec<_>>(),
            "routes": serde_json::from_str::<Value>(routes)?,
            "functions": functions,
            "mocks": target.mocks,
        }});
        match worker.exchange(&start).await? {
            RunnerAnswer::Error { message, .. } => Err(RunnerError::Import(message)),
            _ => Ok(worker),
        }
    }

    pub async fn call(&mut self, call: &RunnerCall<'_>) -> Result<RunnerAnswer, RunnerError> {
        self.exchange(call).await
    }

    /// Its name, and its annotation after a colon if it has one.
    pub async fn first_parameter(&mut self, function: &str) -> Result<String, RunnerError> {
        Ok(match self.exchange(&json!({"describe": function})).await? {
            RunnerAnswer::Text(parameter) => parameter,
            _ => String::new(),
        })
    }

    pub async fn close(self) {
        self.0.close().await;
    }

    async fn exchange(
        &mut self,
        request: &(impl Serialize + Sync),
    ) -> Result<RunnerAnswer, RunnerError> {
        self.0.send(request).await;
        Ok(serde_json::from_slice(&self.0.receive().await?)?)
    }
}
