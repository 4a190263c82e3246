use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use runlines_analysis::exploration::{Exploration, Finding};
use runlines_core::suite::Suite;
use runlines_engine::run::StoredRun;
use runlines_lab::improve::{Improvement, Role};
use runlines_report::words::some_of;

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
    /// Also fix these findings of the last `explore`. An empty list stands for all
    pub findings: Option<Vec<String>>,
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
    let findings = &request.findings_in(&suite)?;
    let job =
        Job { role, effort, editing: &request.editing, run: run.as_ref(), findings, output_dir };
    job.improve(suite, ui).await
}

impl ImproveRequest {
    fn findings_in(&self, suite: &Suite) -> Result<Vec<Finding>, Failure> {
        let Some(names) = &self.findings else { return Ok(Vec::new()) };
        if self.role != Role::Target {
            return Err(Failure::new("--findings is for the target, and not for the tester"));
        }
        let mut all =
            Exploration::folder(suite).load::<Exploration>()?.unwrap_or_default().findings;
        if all.is_empty() {
            return Err(Failure::new(
                "`explore` has no finding for this suite\nFirst: runlines explore",
            ));
        }
        if let Some(name) = names.iter().find(|name| all.iter().all(|finding| finding.id != **name))
        {
            let ids = some_of(&Vec::from_iter(all.iter().map(|finding| &finding.id)), all.len());
            return Err(Failure::new(format!("there is no finding `{name}`, but: {ids}")));
        }
        all.retain(|finding| names.is_empty() || names.contains(&finding.id));
        Ok(all)
    }

    /// Without `--run`, the latest run is used if it is of the same suite.
    fn suite_and_run(&self, ui: &dyn Frontend) -> Result<(Suite, Option<StoredRun>), Failure> {
        let named = self.run.as_deref().map(open_run).transpose()?;
        let latest = || open_run(Path::new("latest")).ok();
        let has_file = self.config.is_some() || (named.is_none() && find_suite(None).is_ok());
        match named.or_else(|| (!has_file).then(latest).flatten()) {
            Some(run) if !has_file => Ok((suite_of(&run)?, Some(run))),
            run => {
                let suite = current_suite(self.config.as_deref(), self.findings.is_some(), ui)?;
                let run = run.or_else(|| latest().filter(|run| run.suite.file == suite.file));
                Ok((suite, run))
            }
        }
    }
}
