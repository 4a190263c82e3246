//! Plays the steps of `action.yml` that follow the installation, as GitHub's runner would.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::stand_in::{GitHub, REPOSITORY_ID, TOKEN};
use crate::support::{Project, Ran};

/// One job of one run of a workflow.
pub(super) struct Job {
    run_id: u64,
    event: &'static str,
    branch: &'static str,
    inputs: BTreeMap<String, String>,
    matrix: Value,
}

pub(super) struct Ended {
    /// That of the first step that failed.
    pub(super) code: i32,
    pub(super) log: String,
    /// That of the last step.
    pub(super) summary: String,
    context: BTreeMap<String, String>,
}

pub(super) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn action() -> String {
    fs_err::read_to_string(repository().join("action.yml")).unwrap()
}

impl Job {
    /// Of the commit `ba5e00RUN…`, and pull requests are based on that of run 1.
    pub(super) fn push(run_id: u64, branch: &'static str) -> Self {
        let (mut inputs, mut name) = (BTreeMap::new(), "");
        let action = action();
        for line in action.split("\noutputs:").next().unwrap().lines() {
            name = line.strip_suffix(':').map_or(name, str::trim);
            if let Some(usual) = line.strip_prefix("    default: ") {
                inputs.insert(name.to_owned(), usual.trim_matches('"').to_owned());
            }
        }
        Self { run_id, event: "push", branch, inputs, matrix: Value::Null }
    }

    /// Number 7, into `main`.
    pub(super) fn pull_request(run_id: u64) -> Self {
        Self { event: "pull_request", ..Self::push(run_id, "feature") }
    }

    pub(super) fn with(mut self, input: &str, value: &str) -> Self {
        *self.inputs.get_mut(input).unwrap() = value.into();
        self
    }

    pub(super) fn in_matrix(self, matrix: Value) -> Self {
        Self { matrix, ..self }
    }

    pub(super) fn play(&self, project: &Project, github: &GitHub) -> Ended {
        let inputs =
            self.inputs.iter().map(|(name, value)| (format!("inputs.{name}"), value.clone()));
        let mut context = BTreeMap::from_iter(inputs);
        context.insert("github.token".into(), TOKEN.into());
        context.insert("toJSON(inputs)".into(), json!(self.inputs).to_string());
        context.insert("toJSON(matrix)".into(), self.matrix.to_string());
        let mut ended = Ended { code: 0, log: String::new(), summary: String::new(), context };
        let action = action();
        for step in action.split("\n    - ").skip_while(|step| !step.starts_with("id: start")) {
            let lines = step.lines().filter_map(|line| line.trim().split_once(": "));
            let keys = BTreeMap::from_iter(lines.map(|(key, text)| (key, ended.expand(text))));
            if !keys.get("if").map_or(ended.code == 0, |condition| ended.holds(condition)) {
                continue;
            }
            let outputs = match keys.get("uses") {
                Some(used) => {
                    assert_eq!(used, "actions/upload-artifact@v4");
                    let id =
                        github.state().upload(&keys["name"], keys["path"].as_ref(), self.run());
                    format!("artifact-url=https://github.example/artifacts/{id}")
                }
                None => self.shell(&keys, project, github, &mut ended),
            };
            for (name, value) in outputs.lines().map(|line| line.split_once('=').unwrap()) {
                let step = keys.get("id").map_or("", String::as_str);
                ended.context.insert(format!("steps.{step}.outputs.{name}"), value.into());
            }
        }
        ended
    }

    fn run(&self) -> Value {
        json!({
            "id": self.run_id,
            "repository_id": REPOSITORY_ID,
            "head_repository_id": REPOSITORY_ID,
            "head_branch": self.branch,
            "head_sha": commit(self.run_id),
        })
    }

    /// Gives the step's outputs.
    fn shell(
        &self,
        keys: &BTreeMap<&str, String>,
        project: &Project,
        github: &GitHub,
        ended: &mut Ended,
    ) -> String {
        let pull = json!({"number": 7, "head": {"sha": commit(self.run_id)}, "base": {"ref": "main", "sha": commit(1)}});
        let event = if self.event == "push" { json!({}) } else { json!({"pull_request": pull}) };
        let bin = Path::new(env!("CARGO_BIN_EXE_runlines")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-eo", "pipefail", "-c", &keys["run"]]).env_clear();
        shell.current_dir(project.path(keys.get("working-directory").map_or("", String::as_str)));
        shell.envs(keys.iter().filter(|(key, _)| key.starts_with(char::is_uppercase)));
        let files = [("EVENT_PATH", &*event.to_string()), ("OUTPUT", ""), ("STEP_SUMMARY", "")];
        for (name, content) in files {
            project.write(&format!("temp/{name}"), content);
            shell.env(format!("GITHUB_{name}"), project.path(format!("temp/{name}")));
        }
        shell.env("RUNNER_TEMP", project.path("temp")).env("GITHUB_ACTION_PATH", repository());
        shell.envs([
            ("PATH", &*format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_API_URL", &github.api.url()),
            ("GITHUB_SERVER_URL", "https://github.example"),
            ("GITHUB_REPOSITORY", "acme/shop"),
            ("GITHUB_EVENT_NAME", self.event),
            ("GITHUB_REF_TYPE", "branch"),
            ("GITHUB_RUN_ID", &self.run_id.to_string()),
            ("GITHUB_JOB", "test"),
            (
                "GITHUB_WORKFLOW_REF",
                &format!("acme/shop/.github/workflows/a.yml@refs/heads/{}", self.branch),
            ),
        ]);
        let ran = Ran::from(shell.output().unwrap());
        ended.code = if ended.code == 0 { ran.code } else { ended.code };
        ended.log += &(ran.stderr + &ran.stdout);
        ended.summary = project.read("temp/STEP_SUMMARY");
        project.read("temp/OUTPUT")
    }
}

fn commit(run_id: u64) -> String {
    format!("ba5e{run_id:03}{:033}", 0)
}

impl Ended {
    #[track_caller]
    pub(super) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.log);
        assert!(!self.log.contains(TOKEN), "{}", self.log);
        self
    }

    pub(super) fn output(&self, name: &str) -> &str {
        self.value(&format!("steps.run.outputs.{name}"))
    }

    fn value(&self, expression: &str) -> &str {
        self.context.get(expression).map_or("", String::as_str)
    }

    fn expand(&self, text: &str) -> String {
        let expression = text.strip_prefix("${{ ").and_then(|rest| rest.strip_suffix(" }}"));
        expression.map_or(text, |expression| self.value(expression)).into()
    }

    fn holds(&self, condition: &str) -> bool {
        let mut terms = condition.strip_prefix("always() && ").unwrap().split(" && ");
        terms.all(|term| !self.value(term.strip_suffix(" != ''").unwrap()).is_empty())
    }
}
