//! `init --generate`.

use std::path::{Path, PathBuf};

use runlines_core::suite::Suite;
use runlines_core::verdict::Exit;
use runlines_engine::connect::takes_conversation;
use runlines_lab::draft::{
    Outline, Sources, find_knowledge_base, outline_suite, queries_from_answers,
};
use serde_json::{Value, json};

use super::drafting::{consult, drafting_model, note_what_is_sent};
use crate::experiment::run_experiment;
use crate::{Failure, Frontend};

const HEADING: &str =
    "# A draft. Read each case, then try the checks with `runlines suite-audit`.\n";

pub struct DraftOptions {
    /// Whether a model reads the project. By default it does, unless there is a `golden_file`
    pub uses_model: Option<bool>,
    /// Markdown and text files. By default, knowledge_base, kb, docs, data or knowledge
    pub kb_path: Option<PathBuf>,
    /// JSON or CSV with `question` and `answer`; each row becomes a query
    pub golden_file: Option<PathBuf>,
    /// What the agent is for, in your words
    pub agent_description: Option<String>,
    /// The model that drafts, and then plays users and judges. By default, by the key that is set
    pub model: Option<String>,
}

impl DraftOptions {
    /// The text of a suite for the working folder.
    pub(crate) async fn suite(
        &self,
        runner: Option<&str>,
        ui: &dyn Frontend,
    ) -> Result<String, Failure> {
        let here = std::env::current_dir()?;
        let mut suite =
            json!({"agent": here.file_name().map_or("my-agent".into(), |n| n.to_string_lossy())});
        let mut takes_many_turns = true;
        if let Some(runner) = runner {
            let env = runlines_suite::environment(&here)?;
            // A function that cannot be imported yet is taken for what `--runner` says.
            takes_many_turns = takes_conversation(runner, &here, &env).await.unwrap_or(false);
            suite[if takes_many_turns { "conversation_runner" } else { "runner" }] = json!(runner);
        }
        let known = self.golden_file.as_deref().map(queries_from_answers).transpose()?;
        match self.uses_model.unwrap_or(known.is_none()) {
            false => suite["queries"] = known.map_or_else(queries_to_fill_in, Value::from),
            true => {
                let (model, [queries, personas]) = self.ask_model(&here, ui).await?;
                suite["grader"] = json!({"model": model});
                suite["queries"] = [known.unwrap_or_default(), queries].concat().into();
                if !personas.is_empty() && !takes_many_turns {
                    ui.note(
                        "The draft has no simulated users, since the function gets only the last \
                         message. For those, give one that takes a list of `messages`.",
                    );
                } else if !personas.is_empty() {
                    suite["tester"] = json!({"model": model});
                    suite["personas"] = personas.into();
                }
            }
        }
        Ok(format!("{HEADING}{}", runlines_suite::to_yaml(&suite)))
    }

    async fn ask_model(
        &self,
        here: &Path,
        ui: &dyn Frontend,
    ) -> Result<(String, [Vec<Value>; 2]), Failure> {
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
        note_what_is_sent(&[project, knowledge], &model, ui);
        let outline = Outline { project, knowledge, description };
        match run_experiment(&lab, outline_suite((&lab, &adviser), &outline), ui).await? {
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
