use std::path::PathBuf;

use runlines_core::env::Secrets;
use runlines_core::suite::{Case, Suite, Target};
use runlines_core::text::{counted, printable};
use runlines_engine::baseline::{GoldenStore, GoldenTrace};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::TrialRecord;
use runlines_report::Exit;
use runlines_report::escape::write_json;
use runlines_report::words::{near, some_of};
use serde::Serialize;

use super::choice::{FIRST_VERSION, suite_at, version_name};
use super::trials::{Standing, recording_of, run_once, secrets_of};
use crate::cli::shared::{Done, Failure, Pace, open_run, print_data, print_note, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A case's id or query [default: every case]
    name: Option<String>,
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, short_alias = 'c', alias = "config", value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Take the answers from this run, and call nothing
    #[arg(long, value_name = "RUN", conflicts_with = "suite")]
    from: Option<PathBuf>,
    /// The version to write [default: the newest, or v1]
    #[arg(long, value_parser = version_name)]
    version: Option<String>,
    /// Where baselines are kept [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// Write the named case to this file
    #[arg(short, long, value_name = "FILE", requires = "name")]
    output: Option<PathBuf>,
    /// Keep a case that fails its checks too
    #[arg(long)]
    force_save: bool,
    /// Say what was recorded as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pace: Pace,
}

/// What became of one case.
#[derive(Serialize)]
struct Recorded {
    test_name: String,
    save_path: Option<PathBuf>,
    duration_ms: Option<f64>,
    cost_usd: Option<f64>,
    tool_calls: Option<Vec<String>>,
    error: Option<String>,
    saved: bool,
    #[serde(skip)]
    is_changed: bool,
    #[serde(skip)]
    exit: Exit,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let earlier = self.from.as_deref().map(open_run).transpose()?;
        let suite = self.chosen_suite(earlier.as_ref())?;
        let dir = self.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir);
        let (golden_store, secrets) = (GoldenStore::open(dir, &suite.name)?, secrets_of(&suite)?);
        let run = match earlier {
            Some(run) => run,
            None => run_once(suite, Exit::BadUsage).await?,
        };
        let mut all = Vec::new();
        for (place, case) in run.suite.cases.iter().enumerate().filter(|(_, c)| self.names(c)) {
            all.push(self.keep(case, &best_trial(&run, place)?, &golden_store, &secrets)?);
        }
        self.show(&all)?;
        let mut worst = [Exit::AgentFailed, Exit::Incomplete].into_iter();
        Ok(worst.find(|exit| all.iter().any(|case| case.exit == *exit)).unwrap_or(Exit::Passed))
    }

    /// Old baselines are not attached: they must not fail the trials that replace them.
    fn chosen_suite(&self, earlier: Option<&StoredRun>) -> Result<Suite, Failure> {
        let mut suite = match earlier {
            Some(run) => (*run.suite).clone(),
            None => suite_at(self.suite.as_deref())?,
        };
        if suite.target == Target::Mock {
            return Err(Failure::new(
                "a --mock run's answers are made up, so they are no baseline",
            ));
        }
        if let Some(name) =
            self.name.as_ref().filter(|_| !suite.cases.iter().any(|c| self.names(c)))
        {
            let ids: Vec<_> = suite.cases.iter().map(|case| &case.id).collect();
            let message =
                format!("no case is named {name}\nThe suite has {}.", some_of(&ids, ids.len()));
            if self.json {
                write_to(None, |out| write_json(out, &serde_json::json!({"error": message})))?;
            }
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

    fn show(&self, all: &[Recorded]) -> Result<(), Failure> {
        for case in all {
            if let Some(why) = &case.error {
                print_note(printable(&format!("Left out {}: {why}", case.test_name)));
            }
            if let Some(file) = case.save_path.as_ref().filter(|_| !self.json) {
                print_data(printable(&file.to_string_lossy()));
            }
        }
        let saved = all.iter().filter(|case| case.saved).count();
        let same = all.iter().filter(|case| case.saved && !case.is_changed).count();
        print_note(format_args!(
            "Recorded {saved} of {} ({same} unchanged).",
            counted(all.len(), "case")
        ));
        if all.iter().any(|case| case.exit == Exit::AgentFailed) {
            print_note("--force-save keeps a case that fails its checks.");
        }
        Ok(match (all, &self.name) {
            _ if !self.json => Ok(()),
            ([only], Some(_)) => write_to(None, |out| write_json(out, only)),
            _ => write_to(None, |out| write_json(out, &all)),
        }?)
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
