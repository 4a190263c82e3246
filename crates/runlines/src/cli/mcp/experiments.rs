//! The tools `blame` and `shrink`.

use std::path::PathBuf;

use runlines_core::Spend;
use runlines_core::suite::Suite;
use runlines_core::text::text_of;
use runlines_engine::PreparedSuite;
use runlines_engine::run::Run;
use runlines_lab::blame::{Blame, DEFAULT_ROUNDS, Suspects};
use runlines_lab::shrink::{FailedTrial, Shrunk, Standard};
use runlines_lab::{Experiment, ExperimentFolder, LabError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::allowance::{Allowance, Left};
use super::job::Job;
use super::reading::named_or_latest;
use super::tools::Answer;
use crate::cli::fixing::{find_trial, prepare_for_replays, suite_of};
use crate::cli::shared::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BlameTool {
    run: Option<PathBuf>,
}

impl BlameTool {
    pub(super) async fn call(self, allowance: &Allowance, job: &Job) -> Answer {
        let mut left = allowance.open().await;
        let run = named_or_latest(self.run)?;
        let (suspects, folder) = (Suspects::of(&run)?, Blame::folder(&run));
        let (blame, budget) = if suspects.open_cases() == 0 {
            (suspects.by_records(), left.pay(Spend::default()))
        } else {
            let work = async |lab: &Experiment| suspects.investigate(lab, DEFAULT_ROUNDS).await;
            let mut suite = Suite::clone(&run.suite);
            left.limit(&mut suite.run)?;
            let env = runlines_suite::environment(&suite.dir)?;
            let prepared = PreparedSuite::new(suite.into(), env, None).await?;
            conduct(prepared, &folder, &mut left, job, work).await?
        };
        folder.store(&blame)?;
        let (dir, is_news) = (run.dir.clone(), run.flips != blame.flips());
        drop(run);
        if is_news {
            // Only later reports miss something if this fails.
            let _ = Run::reopen(&dir, None).and_then(|mut run| run.note_flips(blame.flips()));
        }
        Ok(with_budget(&blame, budget))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShrinkTool {
    run: Option<PathBuf>,
    /// A number, or a string.
    trial: Value,
}

impl ShrinkTool {
    pub(super) async fn call(self, allowance: &Allowance, job: &Job) -> Answer {
        let mut left = allowance.open().await;
        let run = named_or_latest(self.run)?;
        let trial = find_trial(&run, Some(&text_of(&self.trial)), |_, _| false)?;
        let failed_trial = FailedTrial::of(&run, &trial, None)?;
        let mut suite = suite_of(&run, None)?;
        left.limit(&mut suite.run)?;
        let prepared = prepare_for_replays(&failed_trial, suite).await?;
        let folder = Shrunk::folder(&run, trial.id);
        let work =
            async |lab: &Experiment| failed_trial.shrink(lab, Standard::default(), &[]).await;
        let (shrunk, budget) = conduct(prepared, &folder, &mut left, job, work).await?;
        folder.store(&shrunk)?;
        Ok(with_budget(&shrunk, budget))
    }
}

/// Does `work`, pays for it, and gives its result with the account.
async fn conduct<T>(
    prepared: PreparedSuite,
    folder: &ExperimentFolder,
    left: &mut Left,
    job: &Job,
    work: impl AsyncFnOnce(&Experiment) -> Result<T, LabError>,
) -> Result<(T, Value), Failure> {
    let lab = Experiment::open(folder, prepared.into())?;
    let done = job.heeding(lab.control(), work(&lab)).await;
    let budget = left.pay(lab.spent());
    lab.prepared().dismiss().await;
    match done {
        Ok(result) => Ok((result, budget)),
        Err(error) => Err(Failure::new(format!("{error}\nbudget: {budget}"))),
    }
}

fn with_budget(result: &impl Serialize, budget: Value) -> Value {
    let mut result = json!(result);
    result["budget"] = budget;
    result
}
