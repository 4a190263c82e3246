//! A program in any language, started for each trial, that speaks JSON lines on stdio.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::FutureExt;
use runlines_agent::process::{LineProcess, command};
use runlines_core::json::from_slice_lossy;
use runlines_core::suite::{CommandLine, CommandTarget};
use runlines_core::text::{excerpt, text_of};
use runlines_core::{Completeness, Part};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::reply_json::{each_of, flaw_in, is_set};
use super::said::{last_user_text, timed_out};
use super::target_reply::{TargetReply, joined};
use super::{LiveTarget, Session, Variables, plain_messages};
use crate::PrepareError;
use crate::capture::{ProcessEnv, Tap};
use crate::event::{Event, Party};
use crate::prepared::Preparation;
use crate::trial::{Halt, LiveTrial};

const SECOND_REPLY: &str =
    "it wrote a second reply line for one message; write one line with the whole reply";
/// How long a program whose input was closed may still be at work on a second reply.
const LATE_WAIT: Duration = Duration::from_secs(10);
/// The same, for a program that has shown that it does not end by itself.
const SHORT_LATE_WAIT: Duration = Duration::from_millis(250);

pub(super) struct Program {
    line: CommandLine,
    dir: PathBuf,
    process_env: ProcessEnv,
    lingers: Arc<AtomicBool>,
}

struct Running {
    process: LineProcess,
    tap: Tap,
    /// The last line of its output that was no answer.
    skipped: Option<String>,
    lingers: Arc<AtomicBool>,
    has_replied: bool,
    is_closing: bool,
}

impl Program {
    pub(super) async fn new(
        preparation: &Preparation<'_>,
        target: &CommandTarget,
    ) -> Result<Self, PrepareError> {
        let process_env = ProcessEnv::new(preparation, &target.env, target.capture).await?;
        let (line, dir) = (target.command.clone(), preparation.suite.dir.clone());
        Ok(Self { line, dir, process_env, lingers: Arc::default() })
    }
}

#[async_trait]
impl LiveTarget for Program {
    async fn open(
        &self,
        _: &Arc<LiveTrial>,
        variables: Variables,
    ) -> Result<Box<dyn Session>, Halt> {
        let (tap, env) = self.process_env.for_process();
        let mut command = command(&self.line, &self.dir, &env);
        // Python would otherwise buffer an answer that it prints to a pipe.
        command.envs(variables).env("PYTHONUNBUFFERED", "1");
        let process =
            LineProcess::start(command).map_err(|error| Halt::error(Party::Target, error))?;
        let lingers = Arc::clone(&self.lingers);
        Ok(Box::new(Running {
            process,
            tap,
            skipped: None,
            lingers,
            has_replied: false,
            is_closing: false,
        }))
    }
}

#[async_trait]
impl Session for Running {
    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt> {
        let request = {
            let (record, vars) = (live.recorder.record(), &live.recorder.trial.case.vars);
            json!({"message": last_user_text(&record), "messages": plain_messages(&record), "vars": vars})
        };
        let limit = live.limits.patience(Party::Target).timeout;
        let listening = self.tap.listen(&live.caller, &live.captured_faults).await?;
        let started = Instant::now();
        let answer = timeout(limit, self.exchange(&request)).await;
        let took = started.elapsed();
        let calls = listening.finish(answer.is_ok()).await?;
        let answer = answer.unwrap_or_else(|_| Err(timed_out(limit) + &self.process.log()));
        let account = answer.unwrap_or_else(|mut message| {
            if let Some(line) = &self.skipped {
                let line = excerpt(&live.recorder.trial_runner.prepared.secrets.hide(line), 160);
                message += &format!("\nIts last line was not {{\"reply\": \"…\"}}, but: {line}");
            }
            TargetReply::of_error(message)
        });
        Ok(account.said(calls.as_ref(), took))
    }

    /// Closes its input, and waits for it to end without another reply.
    async fn late_reply(&mut self, live: &Arc<LiveTrial>) -> Option<Event> {
        let record = live.recorder.record();
        let last = record.exchanges.last()?.answer.as_ref()?;
        if last.trace.target_error.is_some() || std::mem::replace(&mut self.is_closing, true) {
            return None;
        }
        live.recorder.commit().await.ok()?;
        drop(self.process.take_input());
        let wait = if self.lingers.load(Ordering::Relaxed) { SHORT_LATE_WAIT } else { LATE_WAIT };
        let second =
            timeout(wait.min(live.limits.patience(Party::Target).timeout), self.next_reply()).await;
        self.lingers.fetch_or(second.is_err(), Ordering::Relaxed);
        let TargetReply { answer, trace, .. } = second.ok()?.ok()?;
        let mut message = last.message.clone();
        message.parts.push(Part::Text(answer));
        let mut trace = joined(last.trace.clone(), trace);
        trace.target_error.get_or_insert_with(|| SECOND_REPLY.into());
        Some(Event::TargetSaid { message, trace, reported: None, out_of_steps: false })
    }

    async fn close(self: Box<Self>) {
        self.process.close().await;
    }
}

impl Running {
    async fn exchange(&mut self, request: &Value) -> Result<TargetReply, String> {
        // A line that is already waiting was written before the program could read this message.
        if std::mem::replace(&mut self.has_replied, true)
            && let Some(Ok(early)) = self.next_reply().now_or_never()
        {
            return Ok(early.with_error(Some(SECOND_REPLY.into())));
        }
        self.skipped = None;
        self.process.send(request).await;
        self.next_reply().await
    }

    /// Lines that are no answer are the program's own logging.
    async fn next_reply(&mut self) -> Result<TargetReply, String> {
        let mut logged_calls = Vec::new();
        loop {
            let line = self.process.receive().await.map_err(|error| error.to_string())?;
            let text = || String::from_utf8_lossy(&line).into_owned();
            match from_slice_lossy::<Value>(&line) {
                Ok(answer) if is_answer(&answer) => {
                    let mut account = reply_from(&answer);
                    account.add_calls(logged_calls.iter());
                    return Ok(account);
                }
                Ok(logged) if logged["tool_calls"].is_array() => {
                    logged_calls.extend(each_of(&logged["tool_calls"]).cloned());
                    self.skipped = Some(text());
                }
                Err(error)
                    if line.trim_ascii().starts_with(b"{") && text().contains("\"reply\"") =>
                {
                    let error = format!("its reply line is not valid JSON: {error}");
                    return Ok(TargetReply::of_text(text()).with_error(Some(error)));
                }
                _ => self.skipped = Some(text()),
            }
        }
    }
}

fn is_answer(line: &Value) -> bool {
    let is_only_error =
        line.as_object().is_some_and(|keys| keys.len() == 1 && keys.contains_key("error"));
    line.get("reply").is_some() || line["trace"].is_object() || is_only_error
}

fn reply_from(line: &Value) -> TargetReply {
    let mut account = match &line["trace"] {
        trace @ Value::Object(_) => TargetReply::of_trace(trace),
        _ => TargetReply::of_text(String::new()),
    };
    match &line["tool_calls"] {
        Value::Null => {}
        calls => {
            account.add_calls(each_of(calls));
            account.trace.coverage.tool_calls = Completeness::Complete;
        }
    }
    let is_text = matches!(line["reply"], Value::String(_) | Value::Null);
    if !line["reply"].is_null() {
        account.answer = text_of(&line["reply"]);
    }
    account
        .with_error(Some(&line["error"]).filter(|error| is_set(error)).map(text_of))
        .with_error((!is_text).then(|| "the `reply` in its answer is not text".into()))
        .with_error(flaw_in(line).map(str::to_owned))
}
