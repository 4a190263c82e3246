use std::path::Path;

use runlines_core::text::text_of;
use runlines_report::comment::BaselineLookup;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::Outputs;
use super::baseline::fetch_baseline;
use super::job::Job;
use super::workflow::Workflow;
use crate::{Failure, Frontend};

/// With one of these, a run has a baseline already or can use none.
const FLAGS_WITHOUT_LOOKUP: [&str; 4] = ["--against", "--shard", "--variants", "--mock"];

/// Those of `action.yml`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Inputs {
    suite: String,
    args: String,
    working_directory: String,
    artifact: String,
    baseline: String,
    comment: String,
    explore: String,
    name: String,
}

/// Reads the action's inputs, and fetches the base branch's baseline into `dir`.
pub async fn start(dir: &Path, ui: &dyn Frontend) -> Result<Outputs, Failure> {
    let workflow = Workflow::read()?;
    let inputs: Inputs = workflow.json("INPUTS")?;
    let mut matrix = workflow.json::<Option<Map<String, Value>>>("MATRIX")?.unwrap_or_default();
    matrix.sort_keys();
    let mut flags = inputs.args.split_whitespace().filter_map(|word| word.split('=').next());
    let uses_baseline = switch("baseline", &inputs.baseline)?
        && !flags.any(|flag| FLAGS_WITHOUT_LOOKUP.contains(&flag));
    let identity = json!([inputs.step(&workflow)?, matrix]).to_string();
    let names = [&inputs.name, &inputs.artifact].into_iter();
    let name = names.filter(|name| !["", "runlines"].contains(&name.as_str())).take(1).cloned();
    let mut job = Job {
        dir: dir.to_owned(),
        key: format!("{:016x}", xxh3_64(identity.as_bytes())),
        labels: name.chain(matrix.values().map(text_of)).collect(),
        artifact: inputs.artifact.clone(),
        baseline: BaselineLookup::NotTried,
        keeps_baseline: uses_baseline && workflow.tests_its_branch(),
        comments: switch("comment", &inputs.comment)?,
        explores: switch("explore", &inputs.explore)?,
        exit_code: None,
    };
    let mut outputs = vec![("job-dir", dir.display().to_string())];
    if let Some(base) = workflow.base().filter(|_| uses_baseline) {
        let file = dir.join("against.json");
        job.baseline = fetch_baseline(&workflow, &base, &job.baseline_artifact(), &file).await;
        job.baseline.describe().iter().for_each(|sentence| ui.note(sentence));
        if matches!(job.baseline, BaselineLookup::Found { .. }) {
            outputs.push(("against", file.display().to_string()));
        }
    }
    job.store()?;
    Ok(outputs)
}

impl Inputs {
    /// Without `args`, which differ between a branch's run and a pull request's.
    fn step(&self, workflow: &Workflow) -> Result<Value, Failure> {
        if !self.name.is_empty() {
            return Ok(json!(self.name));
        }
        let file = workflow.get("GITHUB_WORKFLOW_REF")?.split("@refs/").next();
        let (file, job) =
            (file.and_then(|path| path.rsplit('/').next()), workflow.get("GITHUB_JOB")?);
        Ok(json!([file, job, self.working_directory, self.suite, self.artifact]))
    }
}

fn switch(input: &str, value: &str) -> Result<bool, Failure> {
    value.parse().map_err(|_| {
        Failure::new(format!("the input `{input}` must be true or false, and is `{value}`"))
    })
}
