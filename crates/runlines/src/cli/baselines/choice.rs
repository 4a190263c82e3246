//! From flags to a folder and a version of baselines.

use std::path::{Path, PathBuf};

use runlines_core::suite::Suite;
use runlines_engine::baseline::{GoldenStore, attach, file_name};
use runlines_suite::LoadOptions;

use crate::cli::shared::{Failure, find_suite, load_suite};

/// Where `bootstrap` writes, and where to look when there is no suite.
pub(super) const USUAL_DIR: &str = "./baselines";
pub(super) const FIRST_VERSION: &str = "v1";

/// The baselines that a run is compared with.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Baselines")]
pub(crate) struct Choice {
    /// Where baselines are kept [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// Compare with this version [default: each case's newest]
    #[arg(long, value_name = "VERSION")]
    baseline_version: Option<String>,
}

impl Choice {
    pub(crate) fn apply(&self, suite: &mut Suite) -> Result<(), Failure> {
        if let Some(dir) = &self.baseline_dir {
            suite.baseline_dir = std::path::absolute(dir)?;
        }
        Ok(attach(suite, self.baseline_version.as_deref())?)
    }
}

/// The flags of the commands that only read baselines.
#[derive(clap::Args)]
pub(super) struct Whose {
    /// Whose baselines [default: the suite's name]
    #[arg(short, long, value_name = "NAME")]
    agent: Option<String>,
    /// Where baselines are kept [default: the suite's baseline_dir, else ./baselines]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
}

impl Whose {
    /// The agent's name and baselines. The suite is read only for what the flags leave open.
    pub(super) fn open(&self, config: Option<&Path>) -> Result<(String, GoldenStore), Failure> {
        let is_said = self.agent.is_some() && self.baseline_dir.is_some();
        let file = find_suite(config).ok().filter(|_| !is_said);
        let options = LoadOptions { mock: true, ..LoadOptions::default() };
        let suite = file.map(|file| runlines_suite::load_with(&file, &options)).transpose()?;
        let (name, dir) =
            suite.map(|loaded| (loaded.suite.name, loaded.suite.baseline_dir)).unzip();
        let agent = self.agent.clone().or(name).ok_or_else(|| {
            Failure::new("there is no suite here to name the agent\nGive --agent NAME.")
        })?;
        let usual = PathBuf::from(USUAL_DIR);
        let of_suite = dir.filter(|dir| dir.exists() || !usual.exists());
        let dir = self.baseline_dir.clone().or(of_suite).unwrap_or(usual);
        Ok((agent.clone(), GoldenStore::open(&dir, &agent)?))
    }
}

pub(super) fn suite_at(file: Option<&Path>) -> Result<Suite, Failure> {
    load_suite(file, &LoadOptions::default())
}

/// A version is a folder's name.
pub(super) fn version_name(text: &str) -> Result<String, &'static str> {
    let name = Some(file_name(text)).filter(|name| name == text);
    name.ok_or("use letters, digits, `-`, `_` and `.`, as in v1.2")
}
