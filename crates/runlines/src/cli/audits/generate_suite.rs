//! `init --generate`.

use std::path::{Path, PathBuf};

use runlines_core::suite::Suite;
use runlines_lab::draft::{
    Outline, Sources, find_knowledge_base, outline_suite, queries_from_answers,
};
use runlines_report::Exit;
use serde_json::{Value, json};

use super::drafting::{consult, drafting_model, print_what_is_sent};
use crate::cli::shared::{Failure, conduct};

const HEADING: &str =
    "# A draft. Read each case, then try the checks with `runlines suite-audit`.\n";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// A model reads the project and drafts queries, personas and scenarios
    Live,
    /// No model: queries from --golden-file, or else to fill in
    Mock,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Drafting a suite")]
pub(crate) struct Generate {
    /// Draft a suite from this project's code, prompts and documents
    #[arg(long, conflicts_with = "example")]
    pub(crate) generate: bool,
    /// [default: mock with --golden-file, else live]
    #[arg(long, value_enum, ignore_case = true, requires = "generate")]
    mode: Option<Mode>,
    /// Markdown and text files [default: knowledge_base, kb, docs, data or knowledge]
    #[arg(long, value_name = "PATH", requires = "generate")]
    kb_path: Option<PathBuf>,
    /// JSON or CSV with `question` and `answer`; each row becomes a query
    #[arg(long, value_name = "FILE", requires = "generate")]
    golden_file: Option<PathBuf>,
    /// What the agent is for, in your words
    #[arg(long, value_name = "TEXT", requires = "generate")]
    agent_description: Option<String>,
    /// The model that drafts, and then plays users and judges [default: by the key that is set]
    #[arg(short, long, requires = "generate")]
    model: Option<String>,
}

impl Generate {
    /// The text of a suite for the working folder.
    pub(crate) async fn suite(&self, runner: Option<&str>) -> Result<String, Failure> {
        let here = std::env::current_dir()?;
        let mut suite =
            json!({"agent": here.file_name().map_or("my-agent".into(), |n| n.to_string_lossy())});
        runner.iter().for_each(|runner| suite["runner"] = json!(runner));
        let known = self.golden_file.as_deref().map(queries_from_answers).transpose()?;
        let mode = self.mode.unwrap_or(if known.is_some() { Mode::Mock } else { Mode::Live });
        match mode {
            Mode::Mock => suite["queries"] = known.map_or_else(queries_to_fill_in, Value::from),
            Mode::Live => {
                let (model, [queries, personas]) = self.ask_model(&here).await?;
                suite["grader"] = json!({"model": model});
                suite["queries"] = [known.unwrap_or_default(), queries].concat().into();
                if !personas.is_empty() {
                    suite["tester"] = json!({"model": model});
                    suite["personas"] = personas.into();
                }
            }
        }
        Ok(format!("{HEADING}{}", runlines_suite::to_yaml(&suite)))
    }

    async fn ask_model(&self, here: &Path) -> Result<(String, [Vec<Value>; 2]), Failure> {
        // AgentCI's exit code.
        let failed = |failure: Failure| failure.exiting(Exit::AgentFailed);
        let (env, no_suite) = (runlines_suite::environment(here)?, Suite::default());
        let folder = self.kb_path.clone().or_else(|| find_knowledge_base(here));
        let knowledge = folder.as_ref().map(|path| Sources::knowledge(path, &env));
        let knowledge = &knowledge.transpose()?.unwrap_or_default();
        let project = &Sources::project(here, folder.as_deref(), &env)?;
        let model = drafting_model(self.model.as_deref(), &no_suite, &env).map_err(failed)?;
        let description = self.agent_description.as_deref();
        if project.files.is_empty() && knowledge.files.is_empty() && description.is_none() {
            return Err(Failure::new(
                "found no code, prompt or document here\nGive --kb-path or --agent-description.",
            ));
        }
        let (lab, adviser) =
            consult("init", model.clone(), &no_suite, env).await.map_err(failed)?;
        print_what_is_sent(&[project, knowledge], &model);
        let outline = Outline { project, knowledge, description };
        match conduct(&lab, outline_suite((&lab, &adviser), &outline)).await? {
            [queries, personas] if queries.is_empty() && personas.is_empty() => Err(failed(
                Failure::new("the model drafted no usable case\nTry another with --model."),
            )),
            drafted => Ok((model.model, drafted)),
        }
    }
}

/// A suite needs one case that is no TODO.
fn queries_to_fill_in() -> Value {
    let [question, request] = runlines_suite::PLACEHOLDER_QUERIES;
    let fact = json!({"expected_in_answer": ["a fact that the answer must state"]});
    json!([
        {"query": "What can you help me with?", "correctness": {"regex_match": r"\w"}},
        {"query": question, "correctness": fact},
        {"query": request, "correctness": {"any_expected_in_answer": ["cannot", "can't"]}},
    ])
}
