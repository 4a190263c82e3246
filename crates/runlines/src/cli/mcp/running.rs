//! The tools `validate` and `run`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::Target;
use runlines_engine::run::{Header, Origin, Plan, Run};
use runlines_engine::{Control, PreparedSuite};
use runlines_report::files::play_with_files;
use runlines_report::words::near;
use runlines_report::{Report, SinceLast};
use serde::Deserialize;
use serde_json::json;

use super::allowance::Allowance;
use super::job::Job;
use super::reading::overview;
use super::tools::Answer;
use crate::cli::baselines::Choice;
use crate::cli::running::{Selection, calls_by_party};
use crate::cli::shared::{Failure, find_suite, load_suite, remember_run};
use crate::cli::verdicts::AgainstFlags;

const LISTED: usize = 100;
const MOST_RUNS: u32 = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Validate {
    suite: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RunTool {
    suite: Option<PathBuf>,
    cases: Option<Vec<String>>,
    tags: Option<Vec<String>>,
    runs: Option<NonZeroU32>,
    against: Option<PathBuf>,
}

impl Validate {
    pub(super) fn call(self) -> Answer {
        let file = find_suite(self.suite.as_deref())?;
        let loaded = runlines_suite::load_with(&file, &Default::default())?;
        let (suite, warnings) = (&loaded.suite, loaded.warnings.iter().map(ToString::to_string));
        Ok(json!({
            "suite": near(&file).to_string_lossy(),
            "case_count": suite.cases.len(),
            "cases": suite.cases.iter().map(|case| &case.id).take(LISTED).collect::<Vec<_>>(),
            "most_calls": calls_by_party(suite, &Plan::Even(suite.run.count)).into_values().fold(0, u64::saturating_add),
            "warnings": warnings.take(LISTED).collect::<Vec<_>>(),
        }))
    }
}

impl RunTool {
    pub(super) async fn call(self, allowance: &Allowance, job: &Job) -> Answer {
        if self.runs.is_some_and(|runs| runs.get() > MOST_RUNS) {
            return Err(Failure::new(format!("`runs` can be at most {MOST_RUNS}")));
        }
        let mut left = allowance.open().await;
        let mut suite = load_suite(self.suite.as_deref(), &Default::default())?;
        if suite.target == Target::Absent {
            return Err(Failure::new(
                "the suite names no agent to test\nAdd `target:` or `runner: module:function`.",
            ));
        }
        let (tags, cases) = (self.tags.unwrap_or_default(), self.cases.unwrap_or_default());
        Selection { tags, cases }.apply(&mut suite)?;
        Choice::default().apply(&mut suite)?;
        suite.run.count = self.runs.map_or(suite.run.count, Into::into);
        suite.run.output_dir = std::path::absolute(&suite.run.output_dir)?;
        left.limit(&mut suite.run)?;
        let gate = AgainstFlags { against: self.against, adaptive: false };
        let (against, plan) = gate.resolve(&mut suite, self.runs.is_some())?;
        let env = runlines_suite::environment(&suite.dir)?;
        let prepared = Arc::new(PreparedSuite::new(suite.into(), env, None).await?);
        let header = Header { against, ..Header::new(Origin::Live) };
        let mut run = Run::create(&prepared, &header, &plan, &mut std::iter::empty())?;
        remember_run(&run.stored().dir);

        let control = Control::default();
        // The files are only views, and the tools read the journal.
        let _ = job
            .heeding(&control, play_with_files(&mut run, &prepared, Arc::new(()), &control))
            .await;
        prepared.dismiss().await;
        let closed = || Ok::<_, Failure>(Report::of(run.close()?)?);
        let mut report = closed().inspect_err(|_| left.forfeit())?;
        let budget = left.pay(report.totals.spend.total());
        report.since_last = SinceLast::of(&report).filter(|_| control.stop().is_none());
        let mut result = overview(&report, 0)?;
        result["budget"] = budget;
        Ok(result)
    }
}
