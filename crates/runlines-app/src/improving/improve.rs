use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use runlines_core::suite::Suite;
use runlines_engine::run::StoredRun;
use runlines_lab::improve::{Improvement, Role};

use super::job::{EditOptions, Job, current_suite, suite_of};
use crate::lookup::{find_suite, open_run};
use crate::{Failure, Frontend, Pace};

pub struct ImproveRequest {
    /// Whose instructions to improve
    pub role: Role,
    /// Start from this run: a folder, or `latest`
    pub run: Option<PathBuf>,
    /// The suite. By default, that of --run, else runlines.yaml
    pub config: Option<PathBuf>,
    /// Rounds of edits, each building on the best so far. By default, 2
    pub rounds: Option<NonZeroU32>,
    pub editing: EditOptions,
    pub pace: Pace,
}

/// Finds an edit to a prompt or skill that also helps on sealed cases.
pub async fn improve(request: ImproveRequest, ui: &dyn Frontend) -> Result<Improvement, Failure> {
    let (mut suite, run) = request.suite_and_run(ui)?;
    request.pace.apply(&mut suite.run);
    let role = request.role;
    let stamp = super::files::stamp();
    let output_dir = suite.improve_dir.join(format!("{stamp}-{role}"));
    let effort = request.editing.effort(request.rounds.map(Into::into));
    let job = Job { role, effort, editing: &request.editing, run: run.as_ref(), output_dir };
    job.improve(suite, ui).await
}

impl ImproveRequest {
    /// Without `--run`, the latest run is used if it is of the same suite.
    fn suite_and_run(&self, ui: &dyn Frontend) -> Result<(Suite, Option<StoredRun>), Failure> {
        let named = self.run.as_deref().map(open_run).transpose()?;
        let latest = || open_run(Path::new("latest")).ok();
        let has_file = self.config.is_some() || (named.is_none() && find_suite(None).is_ok());
        match named.or_else(|| (!has_file).then(latest).flatten()) {
            Some(run) if !has_file => Ok((suite_of(&run)?, Some(run))),
            run => {
                let suite = current_suite(self.config.as_deref(), false, ui)?;
                let run = run.or_else(|| latest().filter(|run| run.suite.file == suite.file));
                Ok((suite, run))
            }
        }
    }
}
