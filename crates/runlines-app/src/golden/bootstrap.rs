use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use runlines_core::text::{counted, excerpt};
use runlines_core::trace::{Recording, Trace};
use runlines_core::verdict::Exit;
use runlines_engine::baseline::{GoldenStore, GoldenTrace};
use runlines_suite::user_file::UserFile;
use runlines_suite::{load_text, to_yaml};
use serde_json::{Value, json};

use super::choice::FIRST_VERSION;
use super::trials::{sample, secrets_of};
use crate::{Failure, Frontend, Pace};

pub struct BootstrapRequest {
    /// The agent's Python function
    pub runner: String,
    /// A query on each line
    pub queries: String,
    /// The agent's name
    pub agent: String,
    /// The suite to write
    pub output: PathBuf,
    /// Where golden traces are kept
    pub baseline_dir: String,
    /// Write over the suite if it exists
    pub force: bool,
    /// Keep every answer without asking
    pub yes: bool,
    pub pace: Pace,
}

/// Writes a suite and its golden traces from what the agent does today. Gives whether it did.
pub async fn bootstrap(request: &BootstrapRequest, ui: &dyn Frontend) -> Result<bool, Failure> {
    if request.output.exists() && !request.force {
        let file = request.output.display();
        return Err(Failure::new(format!(
            "{file} exists already\nName another file with --output, or give --force."
        )));
    }
    let asked = request.queries()?.into_iter().map(|query| json!({"query": query}));
    let draft = load_text(&request.suite_text(asked.collect()), &request.output);
    let mut draft = draft.map_err(|error| Failure::new(error).exiting(Exit::AgentFailed))?.suite;
    request.pace.apply(&mut draft.run);
    let (golden_store, secrets) =
        (GoldenStore::open(&draft.baseline_dir, &request.agent)?, secrets_of(&draft)?);
    let answers = sample(draft, ui).await?.into_iter();
    let answers = answers.map(|(case, recording)| (case.query().into_owned(), recording));
    let kept: Vec<_> = answers.filter(|(query, said)| request.accepts(query, said, ui)).collect();
    if kept.is_empty() {
        ui.note("No answer was kept, so nothing was written.");
        return Ok(false);
    }
    if kept.iter().any(|(_, said)| !said.trace.tools_observed()) {
        ui.warn(
                "where no model or tool call was observed, the suite checks only that there is an answer; add checks of your own",
            );
    }
    let text =
        request.suite_text(kept.iter().map(|(query, said)| entry(query, &said.trace)).collect());
    let mut kept: HashMap<_, _> = kept.into_iter().collect();
    // Ids depend on which queries stayed, so they come from the final suite.
    let cases = load_text(&text, &request.output)?.suite.cases;
    for case in &cases {
        let recording = kept.remove(case.query().as_ref()).unwrap_or_default();
        golden_store.keep(&mut GoldenTrace::of(case, recording, None), FIRST_VERSION, &secrets)?;
    }
    ui.note_backup(UserFile::lock(&request.output)?.write_with_backup(text.as_bytes())?);
    let (cases, file) = (counted(cases.len(), "case"), request.output.display());
    ui.note(format_args!(
        "Wrote {cases}, with golden traces in {}. Next: runlines run {file}",
        request.baseline_dir
    ));
    Ok(true)
}

impl BootstrapRequest {
    /// Each one once, in order.
    fn queries(&self) -> Result<Vec<String>, Failure> {
        let mut seen = HashSet::new();
        let lines = self.queries.split(['\n', '\r']).map(str::trim);
        let queries = lines.filter(|line| !line.is_empty() && seen.insert(*line));
        Some(queries.map(str::to_owned).collect::<Vec<_>>())
            .filter(|queries| !queries.is_empty())
            .ok_or_else(|| {
                Failure::new("there are no queries\nGive --queries FILE, with one on each line.")
            })
    }

    fn suite_text(&self, queries: Vec<Value>) -> String {
        to_yaml(&json!({
            "version": 1,
            "agent": self.agent,
            "runner": self.runner,
            "baseline_dir": self.baseline_dir,
            "queries": queries,
        }))
    }

    fn accepts(&self, query: &str, said: &Recording, ui: &dyn Frontend) -> bool {
        let tools = said.trace.tool_names().join(", ");
        let (query, answer) = (excerpt(query, 200), excerpt(&said.answer, 300));
        let question = format!("{query}\n  tools: {tools}\n  answer: {answer}\nKeep this answer?");
        self.yes || ui.ask(question) != Some(false)
    }
}

/// A query with rules that pass today. What was not observed gets none.
fn entry(query: &str, trace: &Trace) -> Value {
    let mut entry = json!({"query": query});
    if trace.tools_observed() {
        let (calls, mut seen) = (trace.tool_names(), HashSet::new());
        let tools: Vec<_> = calls.iter().filter(|name| seen.insert(**name)).collect();
        entry["path"] = json!({"expected_tools": tools, "max_tool_calls": calls.len() + 1});
    } else {
        entry["correctness"] = json!({"regex_match": r"\S"});
    }
    if let Some(tokens) = trace.total_tokens {
        let most = if tokens == 0 { 2000 } else { tokens.saturating_add(tokens / 2) };
        entry["cost"] = json!({"max_total_tokens": most});
    }
    entry
}
