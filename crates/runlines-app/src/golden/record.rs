use std::path::PathBuf;

use runlines_core::env::Secrets;
use runlines_core::suite::{Case, Suite, Target};
use runlines_core::verdict::Exit;
use runlines_engine::baseline::{GoldenStore, GoldenTrace};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::TrialRecord;
use runlines_report::words::{near, some_of};
use serde::Serialize;

use super::choice::FIRST_VERSION;
use super::trials::{Standing, recording_of, run_once, secrets_of};
use crate::lookup::{open_run, suite_at};
use crate::{Concluded, Failure, Frontend, Pace};

pub struct RecordRequest {
    /// A case's id or query. By default, every case
    pub name: Option<String>,
    /// The suite. By default, runlines.yaml, or AgentCI's file
    pub suite: Option<PathBuf>,
    /// Take the answers from this run, and call nothing
    pub from: Option<PathBuf>,
    /// The version to write. By default, the newest, or v1
    pub version: Option<String>,
    /// Where golden traces are kept. By default, the suite's baseline_dir
    pub baseline_dir: Option<PathBuf>,
    /// Write the named case to this file
    pub output: Option<PathBuf>,
    /// Keep a case that fails its checks too
    pub force_save: bool,
    pub pace: Pace,
}

/// What became of one case.
#[derive(Serialize)]
pub struct Recorded {
    pub test_name: String,
    pub save_path: Option<PathBuf>,
    pub duration_ms: Option<f64>,
    pub cost_usd: Option<f64>,
    pub tool_calls: Option<Vec<String>>,
    pub error: Option<String>,
    pub saved: bool,
    #[serde(skip)]
    pub is_changed: bool,
    #[serde(skip)]
    pub exit: Exit,
}

/// Runs the agent, and keeps what passes as golden traces.
pub async fn record(
    request: &RecordRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<Vec<Recorded>>, Failure> {
    let earlier = request.from.as_deref().map(open_run).transpose()?;
    let suite = request.chosen_suite(earlier.as_ref(), ui)?;
    let dir = request.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir);
    let (golden_store, secrets) = (GoldenStore::open(dir, &suite.name)?, secrets_of(&suite)?);
    let run = match earlier {
        Some(run) => run,
        None => run_once(suite, Exit::BadUsage, ui).await?,
    };
    let mut all = Vec::new();
    for (place, case) in run.suite.cases.iter().enumerate().filter(|(_, c)| request.names(c)) {
        all.push(request.keep(case, &best_trial(&run, place)?, &golden_store, &secrets)?);
    }

    let mut worst = [Exit::AgentFailed, Exit::Incomplete].into_iter();
    let exit = worst.find(|exit| all.iter().any(|case| case.exit == *exit));
    Ok(Concluded { result: all, exit: Ok(exit.unwrap_or(Exit::Passed)) })
}

impl RecordRequest {
    /// Old golden traces are not attached: they must not fail the trials that replace them.
    fn chosen_suite(
        &self,
        earlier: Option<&StoredRun>,
        ui: &dyn Frontend,
    ) -> Result<Suite, Failure> {
        let mut suite = match earlier {
            Some(run) => (*run.suite).clone(),
            None => suite_at(self.suite.as_deref(), ui)?,
        };
        if suite.target == Target::Mock {
            return Err(Failure::new(
                "a --mock run's answers are made up, so they are no golden trace",
            ));
        }
        if let Some(name) =
            self.name.as_ref().filter(|_| !suite.cases.iter().any(|c| self.names(c)))
        {
            let ids: Vec<_> = suite.cases.iter().map(|case| &case.id).collect();
            let message =
                format!("no case is named {name}\nThe suite has {}.", some_of(&ids, ids.len()));

            return Err(Failure::new(message));
        }
        suite.select(|case| self.names(case));
        self.pace.apply(&mut suite.run);
        Ok(suite)
    }

    fn names(&self, case: &Case) -> bool {
        let is_it =
            |name: &String| *name == case.id.0 || (case.is_query() && case.query() == **name);
        self.name.as_ref().is_none_or(is_it)
    }

    fn keep(
        &self,
        case: &Case,
        record: &TrialRecord,
        golden_store: &GoldenStore,
        secrets: &Secrets,
    ) -> Result<Recorded, Failure> {
        let standing = Standing::of(record);
        let mut baseline = GoldenTrace::of(case, recording_of(record), standing.passed());
        baseline.file = self.output.clone().or(case.golden_trace.clone()).unwrap_or_default();
        let (exit, error) = match standing {
            Standing::Failed(why) if !self.force_save => (Exit::AgentFailed, Some(why)),
            Standing::Broken(why) => (Exit::Incomplete, Some(why)),
            _ => (Exit::Passed, None),
        };
        let version =
            self.version.as_deref().or(golden_store.newest_version()).unwrap_or(FIRST_VERSION);
        let saved = error.is_none();
        let is_changed = saved && golden_store.keep(&mut baseline, version, secrets)?;
        let trace = &baseline.recording.trace;
        let tools = trace.tool_calls().map(|call| call.tool_name.clone());
        Ok(Recorded {
            test_name: case.id.0.clone(),
            save_path: saved.then(|| near(&baseline.file).to_path_buf()),
            duration_ms: trace.total_duration_ms,
            cost_usd: trace.total_cost_usd,
            tool_calls: trace.tools_observed().then(|| tools.collect()),
            error,
            saved,
            is_changed,
            exit,
        })
    }
}

/// A case's first trial that broke a prohibition, else its first that passed, else its first.
fn best_trial(run: &StoredRun, place: usize) -> Result<TrialRecord, Failure> {
    let records = run.trials_of(place).map(|trial| run.record(trial.id));
    let rank = |record: &TrialRecord| {
        let broke = record.results.iter().any(|result| !result.broken_prohibitions().is_empty());
        (!broke, Standing::of(record) != Standing::Passed)
    };
    Ok(records.collect::<Result<Vec<_>, _>>()?.into_iter().min_by_key(rank).unwrap_or_default())
}
