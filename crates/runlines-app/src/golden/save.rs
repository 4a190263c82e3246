use std::path::PathBuf;

use runlines_core::suite::{Case, Suite};
use runlines_core::trace::Recording;
use runlines_core::verdict::Exit;
use runlines_engine::baseline::{GoldenStore, GoldenTrace, grade};

use super::trials::{Standing, secrets_of};
use crate::lookup::suite_at;
use crate::{Failure, Frontend};

pub struct SaveRequest {
    /// An AgentCI trace, or a golden trace
    pub trace_file: PathBuf,
    /// The version to write, such as v2
    pub version: String,
    /// Whose golden trace it is. By default, the suite's name
    pub agent: Option<String>,
    /// The query that it answers, or that case's id. By default, the one in the file
    pub query: Option<String>,
    /// The suite. By default, runlines.yaml, or AgentCI's file
    pub config: Option<PathBuf>,
    /// Where golden traces are kept. By default, the suite's baseline_dir
    pub baseline_dir: Option<PathBuf>,
    /// Do not check it first
    pub force_save: bool,
}

/// Keeps a trace file as a golden trace, and gives where.
pub async fn save(request: SaveRequest, ui: &dyn Frontend) -> Result<PathBuf, Failure> {
    let suite = suite_at(request.config.as_deref(), ui)?;
    let GoldenTrace { query, recording, .. } = GoldenTrace::read(&request.trace_file)?;
    let query = request.query.clone().filter(|given| !given.is_empty()).unwrap_or(query);
    let dir = request.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir);
    let golden_store = GoldenStore::open(dir, request.agent.as_ref().unwrap_or(&suite.name))?;
    let mut queries = suite.cases.iter().filter(|case| case.is_query());
    let mut baseline = match queries.find(|case| case.query() == query || case.id.0 == query) {
        Some(case) => {
            let passed = request.check(&suite, case, &recording).await?;
            GoldenTrace::of(case, recording, passed)
        }
        None => {
            ui.warn(
                    "it answers none of the suite's queries, so it was not checked and no run will use it; name one with --query",
                );
            GoldenTrace { query, recording, ..GoldenTrace::default() }
        }
    };
    golden_store.keep(&mut baseline, &request.version, &secrets_of(&suite)?)?;
    Ok(baseline.file)
}

impl SaveRequest {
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
