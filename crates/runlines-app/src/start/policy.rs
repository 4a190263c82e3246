//! `init --policy`.

use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_core::suite::{ModelSpec, Suite};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::connect::{Tools, add_called_tools};
use runlines_engine::run::StoredRun;
use runlines_engine::secrets_of;
use runlines_lab::draft::{Agent, PolicyDraft, Sentence, draft_from_policy, policy_sentences};
use runlines_suite::edit::Editor;
use serde_json::{Value, json};

use crate::audits::{consult, drafting_model};
use crate::experiment::run_experiment;
use crate::lookup::known_runs;
use crate::{Failure, Frontend};

const MOST_TRIALS_READ: usize = 200;
const SENTENCES_AT_ONCE: usize = 4;

pub(super) struct Policy {
    file: PathBuf,
    sentences: Vec<Sentence>,
    model: ModelSpec,
}

/// The keys that a suite gains.
pub(super) struct Additions(Value);

impl Policy {
    /// Finds the file and the model, before the agent is sent anything.
    pub(super) fn read(file: &Path, model: Option<&str>, suite: &Suite) -> Result<Self, Failure> {
        let env = runlines_suite::environment(&std::env::current_dir()?)?;
        let sentences =
            policy_sentences(&secrets_of(suite, &env).hide(&runlines_suite::read_text(file)?));
        if sentences.is_empty() {
            return Err(Failure::new(format!("{} has no sentence", file.display())));
        }
        Ok(Self { file: file.to_owned(), sentences, model: drafting_model(model, suite, &env)? })
    }

    /// `tools` are those that the agent showed when it was greeted.
    pub(super) async fn draft(
        mut self,
        suite: &Suite,
        mut tools: Tools,
        ui: &dyn Frontend,
    ) -> Result<Additions, Failure> {
        add_tools_of_last_run(&mut tools, suite)?;
        let rules = suite.cases.first().map_or(&[][..], |case| &case.rules);
        self.sentences
            .retain(|sentence| rules.iter().all(|rule| rule.description != sentence.text));
        let ids = suite.cases.iter().map(|case| case.id.0.clone());
        let agent = Agent {
            tools: &tools,
            takes_many_turns: suite.target.hears_earlier_turns(),
            taken_ids: ids.chain(rules.iter().map(|rule| rule.id.clone())).collect(),
        };
        let mut asking = suite.clone();
        asking.run.parallelism = asking.run.parallelism.max(SENTENCES_AT_ONCE);
        let env = runlines_suite::environment(&suite.dir)?;
        let (lab, adviser) = consult("init", self.model.clone(), &asking, env).await?;
        let (sentences, file) = (counted(self.sentences.len(), "sentence"), self.file.display());
        ui.note(format_args!("Sending {sentences} of {file} to {}.", self.model.model));
        let drafting = draft_from_policy((&lab, &adviser), &self.sentences, agent);
        let PolicyDraft { rules: new, scenarios, left_out } =
            run_experiment(&lab, drafting, ui).await?;
        ExperimentFolder::below(&suite.run.output_dir, "init").store(&json!({}))?;

        for sentence in &left_out {
            ui.note(format_args!("No rule for: {sentence}"));
        }
        if new.is_empty() {
            let message = "the model found no new rule in the policy, so nothing was written";
            return Err(Failure::new(message).exiting(Exit::Incomplete));
        }
        let by_code = new.iter().filter(|rule| rule.get("path").is_some()).count();
        ui.note(format_args!(
            "Drafted {}, {by_code} with a check of tool calls. Read each against its sentence, and give each scenario ids that your agent knows.",
            counted(new.len(), "rule")
        ));
        if tools.is_empty() {
            ui.note("No tool of the agent was seen, so the grader judges every rule.");
        }
        let mut added = json!({});
        if suite.policy.is_none() {
            let file = std::path::absolute(&self.file)?;
            added["policy"] = json!(file.strip_prefix(&suite.dir).unwrap_or(&file));
        }
        for (role, is_missing) in
            [("tester", suite.tester.is_none()), ("grader", suite.grader.is_none())]
        {
            if is_missing {
                added[role] = match &suite.grader {
                    Some(grader) if grader.model == self.model => written_model(&self.model),
                    _ => json!({"model": self.model.model}),
                };
            }
        }
        (added["rules"], added["scenarios"]) = (new.into(), scenarios.into());
        Ok(Additions(added))
    }
}

impl Additions {
    /// For the end of a suite that has none of these keys.
    pub(super) fn text(&self) -> String {
        format!("\n# A draft from the policy.\n{}", runlines_suite::to_yaml(&self.0))
    }

    /// Gives the name of the suite's backup.
    pub(super) fn add_to(&self, file: &Path) -> Result<Option<PathBuf>, Failure> {
        let mut editor = Editor::open_locked(file)?;
        for (key, value) in self.0.as_object().into_iter().flatten() {
            let path = [key.as_str().into()];
            match value {
                Value::Array(items) => {
                    items.iter().try_for_each(|item| editor.append(&path, item.clone()))?
                }
                value => editor.set(&path, value.clone())?,
            }
        }
        Ok(editor.save()?)
    }
}

/// The keys that say where a model is.
fn written_model(model: &ModelSpec) -> Value {
    let mut keys = json!({"model": model.model});
    let optional = [
        ("base_url", &model.base_url),
        ("base_url_env", &model.base_url_env),
        ("api_key_env", &model.api_key_env),
    ];
    for (key, value) in optional.into_iter().filter(|(_, value)| value.is_some()) {
        keys[key] = json!(value);
    }
    keys
}

/// An agent that reports its own calls shows its tools only by using them.
fn add_tools_of_last_run(tools: &mut Tools, suite: &Suite) -> Result<(), Failure> {
    let is_of_suite =
        |dir: &PathBuf| StoredRun::peek(dir).is_ok_and(|(_, of)| of.is_version_of(suite));
    let Some(dir) = known_runs().into_iter().find(is_of_suite) else { return Ok(()) };
    let run = StoredRun::open(&dir)?;
    for trial in run.trials().take(MOST_TRIALS_READ) {
        add_called_tools(tools, &run.record(trial.id)?.trace());
    }
    Ok(())
}
