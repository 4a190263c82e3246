//! What the functions on one trial share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::Outcome;
use runlines_core::suite::{Case, Suite, Target};
use runlines_engine::PreparedSuite;
use runlines_engine::journal::Progress;
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};

use crate::lookup::{open_run, suite_at};
use crate::play::prepare;
use crate::{Failure, Frontend};

pub struct TrialName {
    /// A run's folder, or `latest`
    pub run: PathBuf,
    /// A trial's number, or a case's id for its first failed trial. By default, the first failed trial
    pub trial: Option<String>,
}

/// A trial and what happened in it.
pub fn transcript(name: &TrialName) -> Result<(Trial, TrialRecord), Failure> {
    let (run, trial) = name.find(|_, _| false)?;
    let record = run.record(trial.id)?;
    Ok((trial, record))
}

impl TrialName {
    pub(super) fn find(
        &self,
        is_preferred: fn(&StoredRun, TrialId) -> bool,
    ) -> Result<(StoredRun, Trial), Failure> {
        let run = open_run(&self.run)?;
        let trial = find_trial(&run, self.trial.as_deref(), is_preferred)?;
        Ok((run, trial))
    }
}

/// Of the trials that fit `name`, the first that `is_preferred`, else the first that failed.
fn find_trial(
    run: &StoredRun,
    name: Option<&str>,
    is_preferred: fn(&StoredRun, TrialId) -> bool,
) -> Result<Trial, Failure> {
    let fitting = || run.trials().filter(|trial| name.is_none_or(|name| trial.case.id.0 == name));
    let has_failed = |trial: &Trial| matches!(run.progress(trial.id), Ok(Progress::Finished(verdict)) if verdict.outcome == Outcome::Fail);
    let found = (name.and_then(|name| run.trial(name.parse().ok()?)))
        .or_else(|| fitting().find(|trial| is_preferred(run, trial.id)))
        .or_else(|| fitting().find(has_failed))
        .or_else(|| fitting().next().filter(|_| name.is_some()));
    found.ok_or_else(|| match name {
        Some(name) => Failure::new(format!(
            "the run has no trial or case `{name}`\n`runlines diagnose` names the trials that failed."
        )),
        None => Failure::new("no trial of this run failed\nName another run, or a trial."),
    })
}

/// The suite in `config`, or else the run's own.
pub(super) fn suite_of(
    run: &StoredRun,
    config: Option<&Path>,
    ui: &dyn Frontend,
) -> Result<Suite, Failure> {
    let suite = match config {
        Some(file) => suite_at(Some(file), ui)?,
        None => Suite::clone(&run.suite),
    };
    if suite.target == Target::Absent {
        return Err(Failure::new(
            "there is no agent to talk to\nName a suite that has a `target` with --config.",
        ));
    }
    Ok(suite)
}

/// With only the roles that `case` needs.
pub(super) async fn prepare_for(
    case: Arc<Case>,
    suite: Suite,
) -> Result<Arc<PreparedSuite>, Failure> {
    let is_judged = case.needs_judge() || !case.dimensions.is_empty();
    let roles = [
        ("tester", case.needs_tester() && suite.tester.is_none()),
        ("grader", is_judged && suite.grader.is_none() && suite.ensemble.is_empty()),
    ];
    if let Some((role, _)) = roles.iter().find(|(_, is_missing)| *is_missing) {
        return Err(Failure::new(format!(
            "the case needs a {role}, and the suite has none\nAdd `{role}: {{model: …}}`."
        )));
    }
    prepare(Suite { cases: vec![case], ..suite }).await
}
