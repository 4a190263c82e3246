//! What GitHub tells a step through its variables.

use runlines_core::env::Env;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Failure;

pub(super) struct Workflow {
    /// The process's alone: a `.env` file is the pull request's to change.
    pub(super) env: Env,
    event: Value,
}

/// The branch that a change is to be merged into.
pub(super) struct Base<'a> {
    pub(super) branch: &'a str,
    pub(super) commit: &'a str,
}

impl Workflow {
    pub(super) fn read() -> Result<Self, Failure> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let env = std::env::vars_os().filter_map(text).collect();
        let mut workflow = Self { env, event: Value::Null };
        workflow.event =
            serde_json::from_slice(&fs_err::read(workflow.get("GITHUB_EVENT_PATH")?)?)?;
        Ok(workflow)
    }

    pub(super) fn get(&self, name: &str) -> Result<&str, Failure> {
        self.env.get(name).ok_or_else(|| {
            Failure::new(format!("{name} is not set\nThis command is a step of the GitHub action."))
        })
    }

    pub(super) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, Failure> {
        Ok(serde_json::from_str(self.get(name)?)?)
    }

    /// The pull request's number, and its newest commit.
    pub(super) fn pull_request(&self) -> Option<(u64, &str)> {
        let pull = &self.event["pull_request"];
        pull["number"].as_u64().zip(pull["head"]["sha"].as_str())
    }

    pub(super) fn base(&self) -> Option<Base<'_>> {
        let (pull, queue) = (&self.event["pull_request"]["base"], &self.event["merge_group"]);
        let queued = || queue["base_ref"].as_str()?.strip_prefix("refs/heads/");
        let branch = pull["ref"].as_str().or_else(queued)?;
        Some(Base { branch, commit: pull["sha"].as_str().or(queue["base_sha"].as_str())? })
    }

    /// Other events, such as a comment, run under a branch's name but may test a pull request.
    pub(super) fn tests_its_branch(&self) -> bool {
        matches!(self.env.get("GITHUB_EVENT_NAME"), Some("push" | "schedule" | "workflow_dispatch"))
            && self.env.get("GITHUB_REF_TYPE") == Some("branch")
    }

    /// The page of one run of a workflow.
    pub(super) fn run_url(&self, id: u64) -> Result<String, Failure> {
        let (server, repository) = (self.get("GITHUB_SERVER_URL")?, self.get("GITHUB_REPOSITORY")?);
        Ok(format!("{server}/{repository}/actions/runs/{id}"))
    }
}
