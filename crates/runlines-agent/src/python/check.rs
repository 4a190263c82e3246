use std::path::Path;

use runlines_core::checks::Status;
use runlines_core::env::Env;
use serde::Deserialize;
use serde_json::{Value, json};

use super::worker_command;
use crate::process::LineProcess;

const MODULES: [(&str, &str); 1] = [("runlines_check", include_str!("check.py"))];

/// A long-lived Python process that calls a suite's checks, one at a time. After an error it is of
/// no more use.
pub struct CheckWorker(LineProcess);

#[derive(Debug, Deserialize)]
pub struct CheckAnswer {
    pub status: Status,
    #[serde(default)]
    pub message: String,
    /// Which parts of the conversation the function looked at.
    #[serde(default)]
    pub read_words: bool,
    #[serde(default)]
    pub read_tool_calls: bool,
}

impl CheckWorker {
    /// Starts Python and imports the functions.
    pub async fn start(
        functions: &[String],
        python: Option<&str>,
        dir: &Path,
        env: &Env,
    ) -> Result<Self, String> {
        let (command, modules) =
            worker_command("", &MODULES, python, dir, env).map_err(|error| error.to_string())?;
        let mut worker = Self(LineProcess::start(command).map_err(|error| error.to_string())?);
        let start = json!({"params": {"modules": modules, "functions": functions}});
        let answer = worker.exchange(&start).await?;
        if answer.status == Status::Pass { Ok(worker) } else { Err(answer.message) }
    }

    /// `env` is set in the process during the call.
    pub async fn call(
        &mut self,
        function: &str,
        conversation: Value,
        env: &[(&'static str, String)],
    ) -> Result<CheckAnswer, String> {
        self.exchange(&json!({"function": function, "conversation": conversation, "env": env}))
            .await
    }

    pub async fn close(self) {
        self.0.close().await;
    }

    async fn exchange(&mut self, request: &Value) -> Result<CheckAnswer, String> {
        self.0.send(request).await;
        let line = self.0.receive().await.map_err(|error| error.to_string())?;
        serde_json::from_slice(&line).map_err(|error| error.to_string())
    }
}
