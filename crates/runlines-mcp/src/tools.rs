//! Each tool reads its arguments, calls `runlines-app`, and gives JSON.

use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_app::Failure;
use runlines_app::audits::{BlameRequest, blame};
use runlines_app::fixing::{ExploreRequest, ShrinkRequest, TrialName, explore, shrink, transcript};
use runlines_app::results::report;
use runlines_app::running::{GateOptions, RunRequest, Selection, SuiteSource, run};
use runlines_app::start::{Validation, validate};
use runlines_core::text::text_of;
use runlines_report::exploration::conclusion;
use runlines_report::words::near;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::budget::{Budget, Left};
use crate::call::Call;
use crate::reading::{overview, transcript_page};

const LISTED: usize = 100;
const MOST_RUNS: u32 = 100;
const MOST_EXPLORED: u32 = 2_000;

type Answer = Result<Value, Failure>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ValidateTool {
    suite: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunTool {
    suite: Option<PathBuf>,
    cases: Option<Vec<String>>,
    tags: Option<Vec<String>>,
    runs: Option<NonZeroU32>,
    against: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FailuresTool {
    run: Option<PathBuf>,
    offset: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TranscriptTool {
    run: Option<PathBuf>,
    /// A number, or a string.
    trial: Value,
    offset: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BlameTool {
    run: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ShrinkTool {
    run: Option<PathBuf>,
    /// A number, or a string.
    trial: Value,
}

/// It has no `yes`, since only the user may let it talk to another machine.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExploreTool {
    suite: Option<PathBuf>,
    from: Option<Vec<PathBuf>>,
    max_trials: Option<NonZeroU32>,
    seed: Option<u32>,
}

/// `None` if there is no such tool.
pub(crate) async fn call_tool(
    name: &str,
    given: Value,
    budget: &Budget,
    call: &Call,
) -> Option<Answer> {
    let open = || async {
        let left = budget.open().await;
        // It may have waited for another tool. An empty run must not become the latest.
        if call.is_cancelled() { Err(Failure::new("it was cancelled")) } else { Ok(left) }
    };
    let called = async {
        Ok(Some(match name {
            "validate" => ValidateTool::deserialize(given)?.call(call)?,
            "run" => RunTool::deserialize(given)?.call(&mut *open().await?, call).await?,
            "failures" => FailuresTool::deserialize(given)?.call()?,
            "transcript" => TranscriptTool::deserialize(given)?.call()?,
            "blame" => BlameTool::deserialize(given)?.call(&mut *open().await?, call).await?,
            "explore" => ExploreTool::deserialize(given)?.call(&mut *open().await?, call).await?,
            "shrink" => ShrinkTool::deserialize(given)?.call(&mut *open().await?, call).await?,
            _ => return Ok(None),
        }))
    };
    called.await.transpose()
}

impl ValidateTool {
    fn call(self, call: &Call) -> Answer {
        let Validation { estimate, warnings } = validate(self.suite.as_deref(), call)?;
        let suite = &estimate.suite;
        Ok(json!({
            "suite": suite.file.as_deref().map(|file| near(file).to_string_lossy()),
            "case_count": suite.cases.len(),
            "cases": Vec::from_iter(suite.cases.iter().map(|case| &case.id).take(LISTED)),
            "most_calls": estimate.calls(),
            "warnings": Vec::from_iter(warnings.iter().take(LISTED)),
        }))
    }
}

impl RunTool {
    async fn call(self, left: &mut Left, call: &Call) -> Answer {
        if self.runs.is_some_and(|runs| runs.get() > MOST_RUNS) {
            return Err(Failure::new(format!("`runs` can be at most {MOST_RUNS}")));
        }
        let (tags, cases) = (self.tags.unwrap_or_default(), self.cases.unwrap_or_default());
        let request = RunRequest {
            suite: SuiteSource::File(self.suite),
            selection: Selection { tags, cases, ids: None },
            count: self.runs,
            gate: GateOptions { against: self.against, ..GateOptions::default() },
            pace: left.pace()?,
            ..RunRequest::default()
        };
        let report = run(request, call).await;
        if report.is_err() && call.spending().has_played_trials {
            left.forfeit();
        }
        let report = report?;
        let account = left.pay(report.totals.spend.total());
        let mut result = overview(&report, 0)?;
        result["budget"] = account;
        Ok(result)
    }
}

impl FailuresTool {
    fn call(self) -> Answer {
        overview(&report(&or_latest(self.run), None)?, self.offset.unwrap_or(0))
    }
}

impl TranscriptTool {
    fn call(self) -> Answer {
        let (trial, record) = transcript(&trial_name(self.run, &self.trial))?;
        Ok(transcript_page(&trial, &record, self.offset.unwrap_or(0)))
    }
}

impl BlameTool {
    async fn call(self, left: &mut Left, call: &Call) -> Answer {
        let request = BlameRequest {
            run: or_latest(self.run),
            pace: left.pace()?,
            ..BlameRequest::default()
        };
        paid(blame(request, call).await.map(|blamed| blamed.result), left, call)
    }
}

impl ShrinkTool {
    async fn call(self, left: &mut Left, call: &Call) -> Answer {
        let request = ShrinkRequest::of(trial_name(self.run, &self.trial), left.pace()?);
        paid(shrink(request, call).await.map(|done| done.result.shrunk), left, call)
    }
}

impl ExploreTool {
    async fn call(self, left: &mut Left, call: &Call) -> Answer {
        if self.max_trials.is_some_and(|trials| trials.get() > MOST_EXPLORED) {
            return Err(Failure::new(format!("`max_trials` can be at most {MOST_EXPLORED}")));
        }
        let request = ExploreRequest {
            suite: SuiteSource::File(self.suite),
            from: self.from.unwrap_or_default(),
            max_trials: self.max_trials.map(Into::into),
            seed: self.seed,
            pace: left.pace()?,
            ..ExploreRequest::default()
        };
        let explored = explore(request, call).await.map(|done| {
            let mut result = json!(done.result);
            result["summary"] = json!(conclusion(&done.result));
            result
        });
        paid(explored, left, call)
    }
}

/// Pays for an experiment, however it ended, and adds the account to what it gave.
fn paid(done: Result<impl Serialize, Failure>, left: &mut Left, call: &Call) -> Answer {
    let account = left.pay(call.spending().of_experiments);
    let with_account =
        |failure: Failure| Failure::new(format!("{}\nbudget: {account}", failure.message));
    let mut result = json!(done.map_err(with_account)?);
    result["budget"] = account;
    Ok(result)
}

fn or_latest(run: Option<PathBuf>) -> PathBuf {
    run.unwrap_or_else(|| "latest".into())
}

fn trial_name(run: Option<PathBuf>, trial: &Value) -> TrialName {
    TrialName { run: or_latest(run), trial: Some(text_of(trial)) }
}
