//! A case's `setup`, `verify` and `teardown` commands.

use std::fs::FileTimes;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::ExitStatus;
use std::time::UNIX_EPOCH;

use runlines_agent::process::{Group, command};
use runlines_agent::python::CheckAnswer;
use runlines_core::ErrorSource;
use runlines_core::checks::Status;
use runlines_core::suite::{Case, CommandLine};
use runlines_core::text::excerpt;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Halt, Recorder};
use crate::event::Event;
use crate::target::plain_messages;

/// How much of the end of a command's output is read.
const READ_BYTES: u64 = 4096;
const SCRATCH: &str = "RUNLINES_SCRATCH";
const SESSION_ID: &str = "RUNLINES_SESSION_ID";
const SCRATCH_PREFIX: &str = "runlines-";

/// A trial's scratch folder, and whatever its commands leave running until it ends.
pub(super) struct TrialWorkspace {
    pub(super) variables: Vec<(&'static str, String)>,
    group: Group,
    scratch: TempDir,
}

impl TrialWorkspace {
    pub(super) fn is_needed(case: &Case) -> bool {
        case.has_commands()
    }

    pub(super) fn of(recorder: &Recorder) -> Result<Option<Self>, Halt> {
        Self::is_needed(&recorder.trial.case).then(|| Self::new(recorder)).transpose()
    }

    pub(super) fn new(recorder: &Recorder) -> Result<Self, Halt> {
        let failed =
            |error| Halt::error(ErrorSource::Check, format!("cannot run commands: {error}"));
        let scratch = TempDir::with_prefix(SCRATCH_PREFIX).map_err(failed)?;
        let mut variables = recorder.trial.variables();
        variables.push((SCRATCH, scratch.path().to_string_lossy().into_owned()));
        Ok(Self { variables, group: Group::new().map_err(failed)?, scratch })
    }

    pub(super) fn set_session_id(&mut self, id: &str) {
        self.variables.retain(|(name, _)| *name != SESSION_ID);
        self.variables.push((SESSION_ID, id.replace('\0', "")));
    }

    pub(super) async fn set_up(&mut self, recorder: &Recorder) -> Result<(), Halt> {
        if recorder.trial.case.commands.teardown.is_some() {
            // If the trial is dropped by a second Ctrl-C, the owed teardown needs what is in it.
            self.scratch.disable_cleanup(true);
            recorder.note(Event::TeardownOwed(
                self.scratch.path().to_string_lossy().into_owned().into(),
            ))?;
            recorder.commit().await?;
        }
        self.require("setup", recorder.trial.case.commands.setup.as_ref(), recorder).await
    }

    pub(super) async fn tear_down(mut self, recorder: &Recorder) -> Result<(), Halt> {
        let Some(line) = &recorder.trial.case.commands.teardown else { return Ok(()) };
        let result = self.require("teardown", Some(line), recorder).await;
        self.scratch.disable_cleanup(false);
        recorder.note(Event::TornDown)?;
        recorder.commit().await?;
        result
    }

    /// Runs a `teardown` that a kill skipped, in the scratch folder of that attempt.
    pub(super) async fn tear_down_skipped(recorder: &Recorder) -> Result<(), Halt> {
        let Some(scratch) = recorder.record().owed_teardown.clone() else { return Ok(()) };
        // The path comes from a file, so it is removed only if it is of our making.
        let name = scratch.file_name().unwrap_or_default().to_string_lossy();
        let is_left = name.starts_with(SCRATCH_PREFIX)
            && scratch.parent() == Some(&std::env::temp_dir())
            && scratch.is_dir();
        let mut workspace = Self::new(recorder)?;
        if is_left {
            workspace.variables.push((SCRATCH, scratch.to_string_lossy().into_owned()));
        }
        let result = workspace.tear_down(recorder).await;
        if is_left {
            let _ = std::fs::remove_dir_all(scratch);
        }
        result
    }

    pub(super) async fn verify(&self, line: &CommandLine, recorder: &Recorder) -> CheckAnswer {
        let ended = self.run(line, recorder).await;
        let has_read = ended.as_ref().is_ok_and(|ended| ended.has_read_input);
        let (status, message) = match ended {
            Ok(Ended { exit, .. }) if exit.success() => (Status::Pass, String::new()),
            Ok(Ended { exit, said, .. }) if exit.code() == Some(1) => (Status::Fail, said),
            // Such as an interpreter that cannot find the script.
            Ok(Ended { said, .. }) => {
                (Status::Error, format!("{said}; only exit code 1 fails the agent"))
            }
            Err(error) => (Status::Error, error.to_string()),
        };
        CheckAnswer { status, message, read_words: has_read, read_tool_calls: has_read }
    }

    async fn require(
        &self,
        name: &str,
        line: Option<&CommandLine>,
        recorder: &Recorder,
    ) -> Result<(), Halt> {
        let Some(line) = line else { return Ok(()) };
        recorder.commit().await?;
        let problem = match self.run(line, recorder).await {
            Ok(ended) if ended.exit.success() => return Ok(()),
            Ok(ended) => ended.said,
            Err(error) => error.to_string(),
        };
        Err(Halt::error(ErrorSource::Check, format!("{name}: {problem}")))
    }

    /// Gives the command the conversation on stdin. Files stand in for pipes, which a server left
    /// running by `setup` would keep open.
    async fn run(&self, line: &CommandLine, recorder: &Recorder) -> io::Result<Ended> {
        let (prepared, conversation) =
            (&recorder.trial_runner.prepared, conversation_json(recorder));
        let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(conversation.to_string().as_bytes())?;
        input.rewind()?;
        input.set_times(FileTimes::new().set_accessed(UNIX_EPOCH))?;
        let mut command = command(line, &prepared.suite().dir, &prepared.env);
        command.envs(self.variables.iter().cloned());
        command.stdin(input.try_clone()?).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let limit = prepared.patience.timeout;
        let exit = tokio::time::timeout(limit, self.group.spawn(&mut command)?.wait()).await;
        let exit = exit.map_err(|_| io::Error::other(format!("it did not end in {limit:?}")))??;

        let length = output.metadata()?.len();
        output.seek(SeekFrom::Start(length.saturating_sub(READ_BYTES)))?;
        let mut tail = Vec::new();
        output.take(READ_BYTES).read_to_end(&mut tail)?;
        let tail = String::from_utf8_lossy(&tail);
        let tail = prepared.secrets.hide(&tail);
        let whole_lines: Vec<_> = tail.trim().lines().skip((length > READ_BYTES).into()).collect();
        let said = excerpt(&whole_lines[whole_lines.len().saturating_sub(3)..].join("\n"), 400);
        let said = if said.is_empty() { exit.to_string() } else { format!("{said} ({exit})") };
        // The command's copy of the file shares its position with ours. One that opens
        // /dev/stdin has its own, and shows only in the time of access.
        let has_read_input =
            input.stream_position()? > 0 || input.metadata()?.accessed()? > UNIX_EPOCH;
        Ok(Ended { exit, said, has_read_input })
    }
}

struct Ended {
    exit: ExitStatus,
    /// Its last lines.
    said: String,
    has_read_input: bool,
}

/// The conversation as commands and Python checks get it.
pub(super) fn conversation_json(recorder: &Recorder) -> Value {
    let (case, record) = (&recorder.trial.case, recorder.record());
    let calls = record.answers().zip(1_u32..).flat_map(|(answer, reply)| {
        answer.trace.tool_calls().map(move |call| {
            let mut call = json!(call);
            call["reply"] = reply.into();
            call
        })
    });
    json!({
        "case": case.written_id(),
        "vars": case.vars,
        "messages": plain_messages(&record),
        "answer": record.evidence(case, &record.trace()).answer(),
        "tool_calls": Value::from_iter(calls),
    })
}
