//! What one step of the action leaves for the next.

use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::exploration::Exploration;
use runlines_engine::run::{StoredRun, runs_in};
use runlines_report::Report;
use runlines_report::comment::BaselineLookup;
use serde::{Deserialize, Serialize};

use crate::Failure;

const FILE: &str = "job.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    #[serde(skip)]
    pub(super) dir: PathBuf,
    /// The same for this step in each run of the workflow, and for no other step.
    pub(super) key: String,
    /// What tells a reader which step it is.
    pub(super) labels: Vec<String>,
    /// The name under which the run is uploaded.
    pub(super) artifact: String,
    pub(super) baseline: BaselineLookup,
    pub(super) keeps_baseline: bool,
    pub(super) comments: bool,
    pub(super) explores: bool,
    /// `None` until the run and the search have ended.
    pub(super) exit_code: Option<u8>,
}

impl Job {
    pub(super) fn load(dir: &Path) -> Result<Self, Failure> {
        let job = serde_json::from_slice(&fs_err::read(dir.join(FILE))?)?;
        Ok(Self { dir: dir.to_owned(), ..job })
    }

    pub(super) fn store(&self) -> Result<(), Failure> {
        Ok(fs_err::write(self.dir.join(FILE), serde_json::to_vec(self)?)?)
    }

    pub(super) fn baseline_artifact(&self) -> String {
        format!("runlines-baseline-{}", self.key)
    }

    /// `None` if no run was made.
    pub(super) fn report(&self) -> Result<Option<Report>, Failure> {
        let Some(dir) = runs_in(&self.dir.join("runs")).pop() else { return Ok(None) };
        Ok(Some(Report::of(StoredRun::open(&dir)?)?))
    }

    /// `None` if no search began.
    pub(super) fn search(&self) -> Result<Option<(ExperimentFolder, Exploration)>, Failure> {
        let Some(folder) = Exploration::folders_in(&self.dir.join("runs")).pop() else {
            return Ok(None);
        };
        Ok(folder.load()?.map(|found| (folder, found)))
    }
}
