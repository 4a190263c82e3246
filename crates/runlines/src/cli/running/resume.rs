use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::{RunSettings, Suite, Target};
use runlines_engine::run::{Run, RunError, changed_cases};
use runlines_engine::{PreparedSuite, secrets_of, without_secrets};
use runlines_suite::LoadOptions;

use super::cluster::ClusterFlags;
use crate::cli::shared::{Done, Output, Pace, find_run, load_suite, perform};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// Take endpoints, budgets and pace from this suite file. Its cases must be unchanged
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Go on here with a run that a cluster has, and give up what was not copied from it
    #[arg(long, conflicts_with = "cluster")]
    local: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    python: super::from_python::FromPython,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        self.output.check()?;
        let request = self.python.request()?;
        let target_function = request.function.clone();
        let options = LoadOptions { target_function, ..LoadOptions::default() };
        let load = |file| load_suite(Some(file), &options);
        let from_file = self.config.as_deref().map(load).transpose()?;
        let mut run = Run::reopen(&find_run(&self.run)?, from_file.as_ref())?;
        let stored = &*run.stored().suite;
        request.fits(stored)?;
        let mut suite = match from_file {
            Some(from_file) => {
                let secrets = secrets_of(&from_file, &runlines_suite::environment(&from_file.dir)?);
                let hidden = without_secrets(&from_file.into(), &secrets);
                amended(stored, Arc::unwrap_or_clone(hidden))?
            }
            None => stored.clone(),
        };
        self.pace.apply(&mut suite.run);
        let env = runlines_suite::environment(&suite.dir)?;
        let (away, replay) = (run.stored().away.as_ref(), run.stored().replay()?);
        let away = away.filter(|_| !self.local);
        let prepared = match self.cluster.prepared(&suite, &env, away, replay.is_some()).await? {
            Some(prepared) => prepared,
            None => PreparedSuite::new(suite.into(), env, replay).await?,
        };
        if self.local {
            run.note_away(None)?;
        }
        perform(run, prepared, &self.output).await
    }
}

/// The stored suite, with the endpoints, budgets and pace of `new`.
fn amended(stored: &Suite, new: Suite) -> Result<Suite, RunError> {
    if stored.target == Target::Mock {
        return Err(RunError::Changed("the run was made with --mock".into()));
    }
    if let Some(change) = changed_cases(stored, &new) {
        return Err(RunError::Changed(change));
    }
    let run = RunSettings {
        parallelism: new.run.parallelism,
        per_turn_timeout_seconds: new.run.per_turn_timeout_seconds,
        max_retries_per_turn: new.run.max_retries_per_turn,
        // A budget from a flag is not lifted by a file that has none.
        max_cost_usd: new.run.max_cost_usd.or(stored.run.max_cost_usd),
        max_calls: new.run.max_calls.or(stored.run.max_calls),
        ..stored.run.clone()
    };
    Ok(Suite { run, cases: stored.cases.clone(), is_selection: stored.is_selection, ..new })
}
