//! From a request to a folder and a version of golden traces.

use std::path::PathBuf;

use runlines_core::suite::Suite;
use runlines_engine::baseline::{GoldenStore, attach, file_name};
use runlines_suite::LoadOptions;

use crate::Failure;
use crate::lookup::find_suite;

/// Where `bootstrap` writes, and where to look when there is no suite.
pub const USUAL_DIR: &str = "./baselines";

pub(super) const FIRST_VERSION: &str = "v1";

/// The golden traces that a run is compared with.
#[derive(Default)]
pub struct GoldenChoice {
    /// Where golden traces are kept. By default, the suite's baseline_dir
    pub baseline_dir: Option<PathBuf>,
    /// Compare with this version. By default, each case's newest
    pub baseline_version: Option<String>,
}

impl GoldenChoice {
    pub(crate) fn apply(&self, suite: &mut Suite) -> Result<(), Failure> {
        if let Some(dir) = &self.baseline_dir {
            suite.baseline_dir = std::path::absolute(dir)?;
        }
        Ok(attach(suite, self.baseline_version.as_deref())?)
    }
}

/// Whose golden traces to read.
pub struct GoldenOwner {
    /// Whose golden traces. By default, the suite's name
    pub agent: Option<String>,
    /// Where golden traces are kept. By default, the suite's baseline_dir, else ./baselines
    pub baseline_dir: Option<PathBuf>,
    /// The suite, which is read only for what the other fields leave open
    pub config: Option<PathBuf>,
}

/// The agent's name and golden traces.
pub fn list(owner: &GoldenOwner) -> Result<(String, GoldenStore), Failure> {
    let is_said = owner.agent.is_some() && owner.baseline_dir.is_some();
    let file = find_suite(owner.config.as_deref()).ok().filter(|_| !is_said);
    let options = LoadOptions { mock: true, ..LoadOptions::default() };
    let suite = file.map(|file| runlines_suite::load_with(&file, &options)).transpose()?;
    let (name, dir) = suite.map(|loaded| (loaded.suite.name, loaded.suite.baseline_dir)).unzip();
    let agent = owner.agent.clone().or(name).ok_or_else(|| {
        Failure::new("there is no suite here to name the agent\nGive --agent NAME.")
    })?;
    let usual = PathBuf::from(USUAL_DIR);
    let of_suite = dir.filter(|dir| dir.exists() || !usual.exists());
    let dir = owner.baseline_dir.clone().or(of_suite).unwrap_or(usual);
    Ok((agent.clone(), GoldenStore::open(&dir, &agent)?))
}

/// A version is a folder's name.
pub fn version_name(text: &str) -> Result<String, &'static str> {
    let name = Some(file_name(text)).filter(|name| name == text);
    name.ok_or("use letters, digits, `-`, `_` and `.`, as in v1.2")
}
