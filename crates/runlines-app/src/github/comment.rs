//! Keeping one comment up to date.

use std::path::Path;

use reqwest::Method;
use runlines_report::comment::Comment;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::job::Job;
use super::workflow::Workflow;
use crate::{Failure, Frontend};

/// Whose comments a workflow's token writes. No user can have this name.
const AUTHOR: &str = "github-actions[bot]";

#[derive(Deserialize)]
struct Posted {
    id: u64,
    user: Value,
    body: Option<String>,
}

/// Posts the job's comment. If it does not, it gives the text for the step summary.
pub async fn comment(
    dir: &Path,
    report_url: &str,
    ui: &dyn Frontend,
) -> Result<Option<String>, Failure> {
    let (workflow, job) = (Workflow::read()?, Job::load(dir)?);
    let Some((number, commit)) = workflow.pull_request() else { return Ok(None) };
    let run_id = workflow.json("GITHUB_RUN_ID")?;
    // A run that cannot be read has no exit code either, and an earlier verdict must not stand.
    let (report, search) = (job.report().unwrap_or_default(), job.search().unwrap_or_default());
    let text = Comment {
        exit_code: job.exit_code,
        labels: &job.labels,
        commit,
        baseline: &job.baseline,
        report: report.as_ref(),
        explores: job.explores,
        exploration: search.as_ref().map(|(_, found)| found),
        report_url: Some(report_url).filter(|url| !url.is_empty()),
        log_url: &workflow.run_url(run_id)?,
    }
    .text()?;
    if job.comments {
        match post(&workflow, number, (&job.key, run_id), &text).await {
            Ok(()) => return Ok(None),
            Err(Failure { message, .. }) => {
                ui.warn(format_args!("the comment is in the step summary instead, since {message}"))
            }
        }
    }
    Ok(Some(text))
}

async fn post(
    workflow: &Workflow,
    number: u64,
    (key, run_id): (&str, u64),
    text: &str,
) -> Result<(), Failure> {
    let api = Api::new(workflow, "pull-requests: write")?;
    let (path, marker) = (format!("issues/{number}/comments"), format!("<!-- runlines {key} "));
    let body = json!({"body": format!("{marker}{run_id} -->\n{text}")});
    // Only at the start, since other tools write as this author too and may quote a comment.
    let own = |posted: &Posted| {
        let rest = posted.body.as_ref()?.strip_prefix(&marker)?;
        let by_run: u64 = rest.split(' ').next()?.parse().ok()?;
        (posted.user["login"] == AUTHOR).then_some((posted.id, by_run))
    };
    match api.list(&path, "").await?.iter().find_map(own) {
        Some((_, by_run)) if by_run > run_id => {
            Err(Failure::new("a later run of the workflow has commented already"))
        }
        Some((id, _)) => api.send(Method::PATCH, &format!("issues/comments/{id}"), body).await,
        None => api.send(Method::POST, &path, body).await,
    }
}
