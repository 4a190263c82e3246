//! A program in any language, started for each trial, that speaks JSON lines on stdio.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use runlines_agent::process::{LineProcess, command};
use runlines_core::suite::{CommandLine, CommandTarget};
use runlines_core::text::excerpt;
use serde_json::{Value, json};

use super::said::{Account, last_user_text, timed_out};
use super::{LiveTarget, Session, Variables, plain_messages};
use crate::CastError;
use crate::calls::Meter;
use crate::capture::{Surroundings, Tap};
use crate::cast::Casting;
use crate::event::{Event, Party};
use crate::trial::Halt;

pub(super) struct Program {
    line: CommandLine,
    dir: PathBuf,
    surroundings: Surroundings,
}

struct Running {
    process: LineProcess,
    tap: Tap,
    /// The last line of its output that was no answer.
    skipped: Option<String>,
}

impl Program {
    pub(super) async fn new(
        casting: &Casting<'_>,
        target: &CommandTarget,
    ) -> Result<Self, CastError> {
        let surroundings = Surroundings::new(casting, &target.env, target.capture).await?;
        Ok(Self { line: target.command.clone(), dir: casting.suite.dir.clone(), surroundings })
    }
}

#[async_trait]
impl LiveTarget for Program {
    async fn open(&self, _: &Arc<Meter>, variables: Variables) -> Result<Box<dyn Session>, Halt> {
        let (tap, env) = self.surroundings.for_process();
        let mut command = command(&self.line, &self.dir, &env);
        // Python would otherwise hold back an answer that it prints to a pipe.
        command.envs(variables).env("PYTHONUNBUFFERED", "1");
        let process =
            LineProcess::start(command).map_err(|error| Halt::error(Party::Target, error))?;
        Ok(Box::new(Running { process, tap, skipped: None }))
    }
}

#[async_trait]
impl Session for Running {
    async fn answer(&mut self, meter: &Arc<Meter>) -> Result<Event, Halt> {
        let request = {
            let (record, vars) = (meter.recorder.record(), &meter.recorder.trial.case.vars);
            json!({"message": last_user_text(&record), "messages": plain_messages(&record), "vars": vars})
        };
        let limit = meter.patience(Party::Target).timeout;
        let listening = self.tap.listen(meter).await?;
        let started = Instant::now();
        let answer = tokio::time::timeout(limit, self.exchange(&request)).await;
        let took = started.elapsed();
        let captured = listening.finish(answer.is_ok()).await?;
        let answer = answer.unwrap_or_else(|_| Err(timed_out(limit) + &self.process.log()));
        let answer = answer.map_err(|mut message| {
            if let Some(line) = &self.skipped {
                let line = excerpt(&meter.recorder.stage.cast.secrets.hide(line), 160);
                message += &format!("\nIts last line was not {{\"reply\": \"…\"}}, but: {line}");
            }
            Halt::error(Party::Target, message)
        })?;
        Ok(account_of(&answer)?.said(captured, took))
    }

    async fn close(self: Box<Self>) {
        self.process.close().await;
    }
}

impl Running {
    /// Lines that are no answer are the program's own logging.
    async fn exchange(&mut self, request: &Value) -> Result<Value, String> {
        self.skipped = None;
        self.process.send(request).await;
        loop {
            let line = self.process.receive().await.map_err(|error| error.to_string())?;
            match serde_json::from_slice::<Value>(&line) {
                Ok(answer) if is_answer(&answer) => return Ok(answer),
                _ => self.skipped = Some(String::from_utf8_lossy(&line).into_owned()),
            }
        }
    }
}

fn is_answer(line: &Value) -> bool {
    let is_only_error =
        line.as_object().is_some_and(|keys| keys.len() == 1 && keys.contains_key("error"));
    line.get("reply").is_some() || line["trace"].is_object() || is_only_error
}

fn account_of(answer: &Value) -> Result<Account, Halt> {
    let reply = answer["reply"].as_str().map(str::to_owned);
    match (reply, &answer["trace"], &answer["error"]) {
        (_, _, Value::String(error)) => Err(Halt::error(Party::Target, error)),
        (_, _, error @ Value::Object(_)) => Err(Halt::error(Party::Target, error)),
        (reply, trace @ Value::Object(_), _) => {
            let account = Account::of_trace(trace)?;
            Ok(Account { answer: reply.unwrap_or(account.answer), trace: account.trace })
        }
        (Some(reply), ..) => {
            Account::with_tools(reply, answer["tool_calls"].as_array().map(Vec::as_slice))
        }
        (None, ..) => Err(Halt::error(Party::Target, "the `reply` in its answer is not text")),
    }
}
