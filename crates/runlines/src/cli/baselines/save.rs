use std::path::PathBuf;

use runlines_core::suite::{Case, Suite};
use runlines_core::text::printable;
use runlines_core::trace::Recording;
use runlines_engine::baseline::{GoldenStore, GoldenTrace, grade};
use runlines_report::Exit;
use runlines_report::words::near;

use super::choice::{suite_at, version_name};
use super::trials::{Standing, secrets_of};
use crate::cli::shared::{Done, Failure, print_data, warn};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An AgentCI trace, or a baseline
    #[arg(long, value_name = "FILE")]
    trace_file: PathBuf,
    /// The version to write, such as v2
    #[arg(long, value_parser = version_name)]
    version: String,
    /// Whose baseline it is [default: the suite's name]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The query that it answers, or that case's id [default: the one in the file]
    #[arg(long)]
    query: Option<String>,
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where baselines are kept [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// Do not check it first
    #[arg(long)]
    force_save: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let suite = suite_at(self.config.as_deref())?;
        let GoldenTrace { query, recording, .. } = GoldenTrace::read(&self.trace_file)?;
        let query = self.query.clone().filter(|given| !given.is_empty()).unwrap_or(query);
        let dir = self.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir);
        let golden_store = GoldenStore::open(dir, self.agent.as_ref().unwrap_or(&suite.name))?;
        let mut queries = suite.cases.iter().filter(|case| case.is_query());
        let mut baseline = match queries.find(|case| case.query() == query || case.id.0 == query) {
            Some(case) => {
                let passed = self.check(&suite, case, &recording).await?;
                GoldenTrace::of(case, recording, passed)
            }
            None => {
                warn(
                    "it answers none of the suite's queries, so it was not checked and no run will use it; name one with --query",
                );
                GoldenTrace { query, recording, ..GoldenTrace::default() }
            }
        };
        golden_store.keep(&mut baseline, &self.version, &secrets_of(&suite)?)?;
        print_data(printable(&near(&baseline.file).to_string_lossy()));
        Ok(Exit::Passed)
    }

    async fn check(
        &self,
        suite: &Suite,
        case: &Case,
        recording: &Recording,
    ) -> Result<Option<bool>, Failure> {
        if self.force_save {
            return Ok(None);
        }
        let record = grade(suite, &[(case, recording)]).await?.pop().unwrap_or_default();
        let (what, why, exit) = match Standing::of(&record) {
            Standing::Failed(why) => ("fails its checks", why, Exit::AgentFailed),
            Standing::Broken(why) => ("could not be checked", why, Exit::Incomplete),
            standing => return Ok(standing.passed()),
        };
        let message = format!("the trace {what}: {why}\n--force-save keeps it all the same.");
        Err(Failure::new(message).exiting(exit))
    }
}
