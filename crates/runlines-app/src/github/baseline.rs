//! Finding the baseline that the base branch's last run left as an artifact.

use std::io::Read;
use std::path::Path;

use runlines_engine::run::Baseline;
use runlines_report::comment::BaselineLookup;
use serde::Deserialize;

use super::api::Api;
use super::workflow::{Base, Workflow};
use crate::Failure;

const MOST_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct Artifact {
    id: u64,
    name: String,
    expired: bool,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    repository_id: u64,
    head_repository_id: Option<u64>,
    head_branch: Option<String>,
    head_sha: String,
}

/// Writes `file` if it finds one.
pub(super) async fn fetch_baseline(
    workflow: &Workflow,
    base: &Base<'_>,
    artifact: &str,
    file: &Path,
) -> BaselineLookup {
    fetch(workflow, base, artifact, file).await.unwrap_or_else(|failure| BaselineLookup::Failed {
        branch: base.branch.into(),
        why: failure.message,
    })
}

async fn fetch(
    workflow: &Workflow,
    base: &Base<'_>,
    name: &str,
    file: &Path,
) -> Result<BaselineLookup, Failure> {
    let (api, branch) = (Api::new(workflow, "actions: read")?, base.branch.to_owned());
    let all: Vec<Artifact> =
        api.list(&format!("actions/artifacts?name={name}"), "/artifacts").await?;
    let named = all.iter().filter(|artifact| artifact.name == name);
    let with_runs = named.filter_map(|artifact| Some((artifact, artifact.workflow_run.as_ref()?)));
    // A fork can have a branch of the same name.
    let of_base = with_runs.filter(|(_, run)| {
        run.head_branch.as_ref() == Some(&branch)
            && run.head_repository_id == Some(run.repository_id)
    });
    // By the run first, since an old run that is started again makes a new artifact.
    let Some((artifact, run)) = of_base.max_by_key(|(artifact, run)| (run.id, artifact.id)) else {
        return Ok(BaselineLookup::Missing { branch });
    };
    if artifact.expired {
        return Err(Failure::new("it has expired; run the workflow on that branch again"));
    }
    let text = only_file(&api.download(&format!("actions/artifacts/{}/zip", artifact.id)).await?)?;
    Baseline::read(&text)?;
    fs_err::write(file, text)?;
    Ok(BaselineLookup::Found {
        branch,
        commit: run.head_sha.clone(),
        is_current: run.head_sha == base.commit,
        url: workflow.run_url(run.id)?,
    })
}

fn only_file(zip: &[u8]) -> Result<String, Failure> {
    let archive = rawzip::ZipArchive::from_slice(zip)?;
    let mut entries = archive.entries();
    let header = entries.next_entry()?.ok_or_else(|| Failure::new("its artifact is empty"))?;
    let entry = archive.get_entry(header.wayfinder())?;
    let content: Box<dyn Read + '_> = match header.compression_method() {
        rawzip::CompressionMethod::STORE => Box::new(entry.data()),
        _ => Box::new(flate2::bufread::DeflateDecoder::new(entry.data())),
    };
    Ok(std::io::read_to_string(entry.verifying_reader(content).take(MOST_BYTES))?)
}
