//! The Python `check` of cases and rules, called in a pool of long-lived workers.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use runlines_agent::python::{CheckAnswer, CheckWorker};
use runlines_core::checks::Status;
use runlines_core::env::Env;
use runlines_core::locked;
use runlines_core::suite::{Suite, UserCode};
use runlines_core::text::excerpt;
use tokio::time::timeout;

use super::Recorder;
use super::commands::conversation_json;

/// Imports can be slow, and are no part of a check's time.
const START_TIME: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(crate) struct PythonChecks {
    functions: Vec<String>,
    idle: Mutex<Vec<CheckWorker>>,
}

impl PythonChecks {
    /// Starts one worker if the suite has such checks, to see that they import.
    pub(crate) async fn start(suite: &Suite, env: &Env) -> Result<Self, String> {
        let checks = suite.cases.iter().flat_map(|case| case.custom_checks());
        let functions = BTreeSet::from_iter(checks.filter_map(|check| match check.code {
            UserCode::Python(function) => Some(function),
            UserCode::Command(_) => None,
        }));
        let pool =
            Self { functions: functions.into_iter().map(Into::into).collect(), ..Self::default() };
        if !pool.functions.is_empty() {
            let first = pool.take(suite, env).await?;
            locked(&pool.idle).push(first);
        }
        Ok(pool)
    }

    async fn take(&self, suite: &Suite, env: &Env) -> Result<CheckWorker, String> {
        if let Some(worker) = locked(&self.idle).pop() {
            return Ok(worker);
        }
        let python = suite.target_for_checks.python.as_deref();
        let started =
            timeout(START_TIME, CheckWorker::start(&self.functions, python, &suite.dir, env));
        started.await.map_err(|_| format!("importing the checks took over {START_TIME:?}"))?
    }

    /// A worker that crashed or hung is dropped.
    pub(super) async fn call(
        &self,
        function: &str,
        variables: &[(&'static str, String)],
        recorder: &Recorder,
    ) -> CheckAnswer {
        let prepared = &recorder.trial_runner.prepared;
        let limit = prepared.patience.timeout;
        let called = async {
            let mut worker = self.take(prepared.suite(), &prepared.env).await?;
            let answer =
                timeout(limit, worker.call(function, conversation_json(recorder), variables));
            let answer = answer.await.map_err(|_| format!("it did not end in {limit:?}"))??;
            locked(&self.idle).push(worker);
            Ok(answer)
        };
        let mut answer = called.await.unwrap_or_else(|message: String| CheckAnswer {
            status: Status::Error,
            message,
            read_words: false,
            read_tool_calls: false,
        });
        if answer.status != Status::Pass {
            // Hidden first, since a secret that is cut could no longer be found.
            let message = excerpt(&prepared.secrets.hide(&answer.message), 1000);
            answer.message = format!("{function}: {message}");
        }
        answer
    }

    pub(crate) async fn close(&self) {
        let workers = std::mem::take(&mut *locked(&self.idle));
        futures_util::future::join_all(workers.into_iter().map(CheckWorker::close)).await;
    }
}
