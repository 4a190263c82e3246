use std::io::{self, Write};
use std::path::{Path, PathBuf};

use runlines_core::Outcome;
use runlines_core::checks::Status;
use runlines_engine::event::{Party, Verdict};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde::Serialize;
use serde_json::{Value, json};

use super::rows::{event_rows, last_attempt, message_rows, time, write_markdown_turns};
use crate::Finding;
use crate::escape::{markdown_line, write_json, write_json_line};

pub(crate) fn folder_of(run_dir: &Path, id: TrialId) -> PathBuf {
    run_dir.join("conversations").join(id.to_string())
}

pub(super) fn write_manifest(run: &StoredRun) -> io::Result<()> {
    let manifest = json!({
        "run_id": run.header.id,
        "name": run.suite.name,
        "count": run.plan.most_repeats(),
        "parallelism": run.suite.run.parallelism,
        "total_conversations": run.plan.trial_count(&run.suite.cases),
        "created_at": time(run.header.created_at),
    });
    ConversationFolder(run.dir.clone()).write_json("manifest.json", &manifest)
}

/// The folder of one conversation.
pub(super) struct ConversationFolder(PathBuf);

impl ConversationFolder {
    pub(super) fn of(run_dir: &Path, id: TrialId) -> Self {
        Self(folder_of(run_dir, id))
    }

    pub(super) fn begin(&self, trial: &Trial, record: &TrialRecord) -> io::Result<()> {
        fs_err::create_dir_all(&self.0)?;
        let brief = trial.case.brief.as_deref();
        let mut metadata = json!({
            "conversation_id": trial.id,
            "case": trial.case.id,
            "repetition": trial.repetition,
            "persona_id": brief.map(|brief| &brief.persona.id),
            "persona_name": brief.map(|brief| &brief.persona.name),
            "scenario_id": brief.map(|brief| &brief.scenario_id),
            "scenario_goal": brief.map(|brief| &brief.goal),
            "max_turns": max_turns(trial),
        });
        if let Some(preface) = record.exchanges.first().and_then(|first| first.preface.as_ref()) {
            metadata["preface"] = json!(preface);
        }
        self.write_json("metadata.json", &metadata)?;
        self.write_json("state.json", &state(trial, record, None))
    }

    /// The files that have no use until the conversation is over. `state.json` comes last, so it
    /// tells whether all were written.
    pub(super) fn end(&self, trial: &Trial, record: &TrialRecord) -> io::Result<()> {
        let rows: Vec<_> = message_rows(record).collect();
        self.write_json("transcript.json", &rows)?;
        self.write_lines("transcript.jsonl", &rows)?;
        self.write("transcript.md", |out| {
            writeln!(out, "# Conversation {}", trial.id)?;
            write_markdown_turns(out, record, "##")?;
            write_markdown_result(out, record)
        })?;
        self.write_lines("events.jsonl", &event_rows(record))?;
        if let Some(verdict) =
            record.verdict.as_ref().filter(|verdict| verdict.outcome != Outcome::Error)
        {
            let grade = json!({"result": verdict.outcome, "rationale": rationale(record), "checks": record.results});
            self.write_json("grade.json", &grade)?;
        }
        self.write_json("state.json", &state(trial, record, record.verdict.as_ref()))
    }

    pub(super) fn is_ended(&self) -> bool {
        let state = fs_err::read(self.0.join("state.json")).unwrap_or_default();
        serde_json::from_slice::<Value>(&state).is_ok_and(|state| state["status"] == "completed")
    }

    fn write_json(&self, name: &str, document: &impl Serialize) -> io::Result<()> {
        self.write(name, |out| write_json(out, document))
    }

    fn write_lines(&self, name: &str, rows: &[impl Serialize]) -> io::Result<()> {
        self.write(name, |out| rows.iter().try_for_each(|row| write_json_line(out, row)))
    }

    /// Writes over the old content without emptying the file first. A reader then never finds it
    /// empty, and the file system does not rush it to disk, which costs far more than the write.
    fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut content = Vec::with_capacity(2048);
        fill(&mut content)?;
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .write(true)
            .truncate(false)
            .open(self.0.join(name))?;
        file.write_all(&content)?;
        if file.metadata()?.len() > content.len() as u64 {
            file.set_len(content.len() as u64)?;
        }
        Ok(())
    }
}

fn max_turns(trial: &Trial) -> u64 {
    u64::from(trial.case.max_replies) * 2
}

fn state(trial: &Trial, record: &TrialRecord, verdict: Option<&Verdict>) -> Value {
    let turn = record.message_count();
    let next_agent = if turn.is_multiple_of(2) { Party::Tester } else { Party::Target };
    let mut state = json!({
        "conversation_id": trial.id,
        "status": "running",
        "turn": turn,
        "next_agent": record.ending.is_none().then_some(next_agent),
        "max_turns": max_turns(trial),
        "updated_at": time(if record.attempts == 0 { jiff::Timestamp::now() } else { record.updated_at }),
        "ending": record.ending,
    });
    match verdict {
        None => {}
        Some(Verdict { error: Some(error), .. }) => {
            state["status"] = "failed".into();
            state["attempt"] = last_attempt(record).into();
            state["error"] = error.message.as_str().into();
            state["error_source"] = json!(error.from);
        }
        Some(verdict) => {
            state["status"] = "completed".into();
            state["grade"] = json!(verdict.outcome);
        }
    }
    state
}

fn rationale(record: &TrialRecord) -> String {
    let findings = Finding::all_in(record);
    let mut lines: Vec<_> = findings.iter().flat_map(Finding::lines).collect();
    if lines.is_empty() {
        let passed = record.results.iter().filter(|result| result.status == Status::Pass);
        lines = passed.map(|r| r.details.reason().unwrap_or(&r.message)).collect();
        lines.retain(|line| !line.is_empty());
        lines.dedup();
    }
    if lines.is_empty() { "Every check passed.".into() } else { lines.join("\n") }
}

fn write_markdown_result(out: &mut dyn Write, record: &TrialRecord) -> io::Result<()> {
    let Some(verdict) = &record.verdict else { return Ok(()) };
    let ending =
        record.ending.map(|ending| format!(" It ended because {ending}.")).unwrap_or_default();
    writeln!(out, "\n---\n\n**Outcome: {}.**{ending}\n", verdict.outcome)?;
    let findings =
        Finding::all_in(record).into_iter().map(|f| f.lines().collect::<Vec<_>>().join("; "));
    let mut lines = findings.chain(verdict.error.iter().map(ToString::to_string));
    lines.try_for_each(|line| writeln!(out, "- {}", markdown_line(&line)))
}
