//! A Python function, called in a pool of long-lived workers.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use runlines_agent::python::{RunnerAnswer, RunnerCall, RunnerWorker};
use runlines_core::locked;
use runlines_core::suite::RunnerTarget;
use runlines_core::trace::Trace;
use tokio::time::timeout;

use super::said::{last_user_text, pause_or_give_up, timed_out};
use super::target_reply::{TargetReply, joined};
use super::{LiveTarget, Session, Variables, plain_messages};
use crate::PrepareError;
use crate::capture::{ProcessEnv, Tap};
use crate::event::{Event, Party};
use crate::prepared::Preparation;
use crate::trial::{Halt, LiveTrial};

/// Imports can be slow, and are no part of a turn.
const LEAST_START_TIME: Duration = Duration::from_secs(120);

pub(super) struct Runner(Arc<Pool>);

struct Pool {
    target: RunnerTarget,
    dir: PathBuf,
    process_env: ProcessEnv,
    start_time: Duration,
    idle: Mutex<Vec<Worker>>,
}

/// A process that serves one turn at a time, so what passes its tap belongs to that turn.
struct Worker {
    process: RunnerWorker,
    tap: Tap,
    /// What its environment was last told.
    variables: Variables,
}

struct RunnerSession {
    pool: Arc<Pool>,
    variables: Variables,
    /// A stateful runner keeps its worker between turns.
    kept: Option<Worker>,
}

impl Runner {
    pub(super) async fn start(
        preparation: &Preparation<'_>,
        target: &RunnerTarget,
    ) -> Result<Self, PrepareError> {
        let turn = Duration::try_from_secs_f64(preparation.suite.run.per_turn_timeout_seconds);
        let pool = Pool {
            target: target.clone(),
            dir: preparation.suite.dir.clone(),
            process_env: ProcessEnv::new(preparation, &target.env, target.capture).await?,
            start_time: turn.unwrap_or_default().max(LEAST_START_TIME),
            idle: Mutex::default(),
        };
        let first =
            pool.take().await.map_err(|message| PrepareError::new(Party::Target, message))?;
        pool.idle().push(first);
        Ok(Self(pool.into()))
    }
}

impl Pool {
    async fn take(&self) -> Result<Worker, String> {
        if let Some(worker) = self.idle().pop() {
            return Ok(worker);
        }
        let (tap, env) = self.process_env.for_process();
        let started =
            timeout(self.start_time, RunnerWorker::start(&self.target, &self.dir, &env)).await;
        let started =
            started.map_err(|_| format!("importing the runner took over {:?}", self.start_time))?;
        Ok(Worker {
            process: started.map_err(|error| error.to_string())?,
            tap,
            variables: Vec::new(),
        })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        locked(&self.idle)
    }
}

#[async_trait]
impl LiveTarget for Runner {
    async fn open(
        &self,
        _: &Arc<LiveTrial>,
        variables: Variables,
    ) -> Result<Box<dyn Session>, Halt> {
        Ok(Box::new(RunnerSession { pool: Arc::clone(&self.0), variables, kept: None }))
    }

    async fn dismiss(&self) {
        let workers = std::mem::take(&mut *self.0.idle());
        futures_util::future::join_all(workers.into_iter().map(|worker| worker.process.close()))
            .await;
    }
}

#[async_trait]
impl Session for RunnerSession {
    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt> {
        let (mut tries, mut earlier) = (0, None);
        loop {
            let (mut said, may_pass) = self.try_turn(live).await?;
            let Event::TargetSaid { trace, .. } = &mut said else { return Ok(said) };
            // A tool that a failed try called was called all the same.
            if let Some(earlier) = earlier.take() {
                *trace = joined(trace.clone(), earlier);
            }
            let Some(trouble) = trace.target_error.clone().filter(|_| may_pass) else {
                return Ok(said);
            };
            earlier = Some(Trace { target_error: None, ..trace.clone() });
            match pause_or_give_up(live, &mut tries, trouble, None).await {
                Err(Halt::Error(_)) => return Ok(said),
                paused => paused?,
            }
        }
    }

    async fn close(self: Box<Self>) {
        // What a stateful runner remembers must not reach the next trial.
        if let Some(worker) = self.kept {
            worker.process.close().await;
        }
    }
}

impl RunnerSession {
    /// The turn, and whether its error may pass. A worker that crashed or hung is dropped.
    async fn try_turn(&mut self, live: &Arc<LiveTrial>) -> Result<(Event, bool), Halt> {
        let failed = |message: String| Halt::error(Party::Target, message);
        let pool = &self.pool;
        let (function, input) = match (&pool.target.runner, &pool.target.conversation_runner) {
            (Some(_), Some(function)) if !live.recorder.trial.case.is_query() => {
                (function, plain_messages(&live.recorder.record()))
            }
            (None, Some(function)) => (function, plain_messages(&live.recorder.record())),
            (Some(function), _) => (function, last_user_text(&live.recorder.record())),
            (None, None) => return Err(failed("the suite names no runner".into())),
        };
        let mut worker = match self.kept.take() {
            Some(worker) => worker,
            None => pool.take().await.map_err(failed)?,
        };
        let mut env = self.variables.clone();
        env.retain(|variable| !worker.variables.contains(variable));
        worker.variables.clone_from(&self.variables);

        let limit = live.limits.patience(Party::Target).timeout;
        let listening = worker.tap.listen(&live.caller, &live.captured_faults).await?;
        let started = Instant::now();
        let call = RunnerCall { function, input: &input, env: &env };
        let answer = timeout(limit, worker.process.call(&call)).await;
        let took = started.elapsed();
        let captured = listening.finish(answer.is_ok()).await;
        let is_sound = matches!(answer, Ok(Ok(_)));
        match (is_sound, pool.target.stateful) {
            (true, true) => self.kept = Some(worker),
            (true, false) => pool.idle().push(worker),
            (false, _) => drop(worker),
        }
        let captured = captured?;
        let mut may_pass = false;
        let account = match answer {
            Ok(Ok(RunnerAnswer::Text(answer))) => TargetReply::of_text(answer),
            Ok(Ok(RunnerAnswer::Trace(document))) => TargetReply::of_trace(&document),
            Ok(Ok(RunnerAnswer::Watched(watched))) => super::watched::reply_from(*watched),
            Ok(Ok(RunnerAnswer::Error { message, passing, seen })) => {
                let account = seen.map(|watched| super::watched::reply_from(*watched));
                let mut account = account.unwrap_or_else(|| TargetReply::of_text(String::new()));
                // Words that reached the user are not taken back by another try.
                may_pass = passing && !pool.target.stateful && account.answer.is_empty();
                account.trace.target_error = Some(message);
                account
            }
            Ok(Err(error)) => TargetReply::of_error(error),
            Err(_) => TargetReply::of_error(timed_out(limit)),
        };
        Ok((account.said(captured.as_ref(), took), may_pass))
    }
}
