use std::path::Path;

use runlines_core::env::Env;
use runlines_core::suite::RunnerTarget;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::script_command;
use crate::process::{LineProcess, ProcessError};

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
    /// The function raised. `passing` marks a connection, timeout or rate-limit error.
    Error {
        message: String,
        passing: bool,
    },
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
        let command = script_command(include_str!("runner.py"), target.python.as_deref(), dir, env);
        let mut worker = Self(LineProcess::start(command)?);
        let functions: Vec<_> = target.runner.iter().chain(&target.conversation_runner).collect();
        let start = serde_json::json!({"functions": functions, "mocks": target.mocks});
        match worker.exchange(&start).await? {
            RunnerAnswer::Error { message, .. } => Err(RunnerError::Import(message)),
            _ => Ok(worker),
        }
    }

    pub async fn call(&mut self, call: &RunnerCall<'_>) -> Result<RunnerAnswer, RunnerError> {
        self.exchange(call).await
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
