use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::path::PathBuf;

use runlines_core::text::{counted, excerpt, printable};
use runlines_core::trace::{Recording, Trace};
use runlines_engine::baseline::{GoldenStore, GoldenTrace};
use runlines_report::Exit;
use runlines_suite::user_file::UserFile;
use runlines_suite::{load_text, read_text, to_yaml};
use serde_json::{Value, json};

use super::choice::{FIRST_VERSION, USUAL_DIR};
use super::trials::{sample, secrets_of};
use crate::cli::shared::{
    Done, Failure, Pace, confirm, print_backup, print_data, print_note, warn,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent's Python function
    #[arg(long, value_name = "MODULE:FUNCTION")]
    runner: String,
    /// A text file with a query on each line [default: read them from stdin]
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// The agent's name
    #[arg(long, value_name = "NAME", default_value = "my-agent")]
    agent: String,
    /// The suite to write
    #[arg(long, value_name = "FILE", default_value = "agentci_spec.yaml")]
    output: PathBuf,
    /// Where baselines are kept
    #[arg(long, value_name = "DIR", default_value = USUAL_DIR)]
    baseline_dir: String,
    /// Write over the suite if it exists
    #[arg(long)]
    force: bool,
    /// Keep every answer without asking
    #[arg(short, long, requires = "queries")]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        if self.output.exists() && !self.force {
            let file = self.output.display();
            return Err(Failure::new(format!(
                "{file} exists already\nName another file with --output, or give --force."
            )));
        }
        let asked = self.queries()?.into_iter().map(|query| json!({"query": query}));
        let draft = load_text(&self.suite_text(asked.collect()), &self.output);
        let mut draft =
            draft.map_err(|error| Failure::new(error).exiting(Exit::AgentFailed))?.suite;
        self.pace.apply(&mut draft.run);
        let (golden_store, secrets) =
            (GoldenStore::open(&draft.baseline_dir, &self.agent)?, secrets_of(&draft)?);
        let answers = sample(draft).await?.into_iter();
        let answers = answers.map(|(case, recording)| (case.query().into_owned(), recording));
        let kept: Vec<_> = answers.filter(|(query, said)| self.accepts(query, said)).collect();
        if kept.is_empty() {
            print_note("No answer was kept, so nothing was written.");
            return Ok(Exit::Passed);
        }
        if kept.iter().any(|(_, said)| !said.trace.tools_observed()) {
            warn(
                "where no model or tool call was observed, the suite checks only that there is an answer; add checks of your own",
            );
        }
        let text =
            self.suite_text(kept.iter().map(|(query, said)| entry(query, &said.trace)).collect());
        let mut kept: HashMap<_, _> = kept.into_iter().collect();
        // Ids depend on which queries stayed, so they come from the final suite.
        let cases = load_text(&text, &self.output)?.suite.cases;
        for case in &cases {
            let recording = kept.remove(case.query().as_ref()).unwrap_or_default();
            golden_store.keep(
                &mut GoldenTrace::of(case, recording, None),
                FIRST_VERSION,
                &secrets,
            )?;
        }
        print_backup(UserFile::lock(&self.output)?.write_with_backup(text.as_bytes())?);
        let (cases, file) = (counted(cases.len(), "case"), self.output.display());
        print_note(format_args!(
            "Wrote {cases}, with baselines in {}. Next: runlines run {file}",
            self.baseline_dir
        ));
        print_data(file);
        Ok(Exit::Passed)
    }

    /// Each one once, in order.
    fn queries(&self) -> Result<Vec<String>, Failure> {
        let text = match &self.queries {
            Some(file) => read_text(file)?,
            None if std::io::stdin().is_terminal() => {
                print_note("Type a query on each line, and an empty line to end.");
                let typed = std::io::stdin().lines().map_while(Result::ok);
                typed.take_while(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
            }
            None => std::io::read_to_string(std::io::stdin())?,
        };
        let mut seen = HashSet::new();
        let lines = text.split(['\n', '\r']).map(str::trim);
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

    fn accepts(&self, query: &str, said: &Recording) -> bool {
        let tools = said.trace.tool_names().join(", ");
        let (query, answer) = (excerpt(query, 200), excerpt(&said.answer, 300));
        let question = format!("{query}\n  tools: {tools}\n  answer: {answer}\nKeep this answer?");
        self.yes || confirm(printable(&question)) != Some(false)
    }
}

/// A query with rules that hold today. What was not observed gets none.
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
