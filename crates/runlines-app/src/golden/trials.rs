//! Running each case once, and reading what came of it.

use std::sync::Arc;

use runlines_core::checks::Status;
use runlines_core::env::Secrets;
use runlines_core::suite::{Case, Suite, Target};
use runlines_core::text::counted;
use runlines_core::trace::Recording;
use runlines_core::verdict::Exit;
use runlines_core::{ErrorSource, Outcome};
use runlines_engine::Stop;
use runlines_engine::run::{Header, Origin, Plan, Run, StoredRun, Unfinished};
use runlines_engine::trial::TrialRecord;
use runlines_report::Finding;
use runlines_report::words::near;

use crate::play::{play, prepare};
use crate::{Failure, Frontend};

const RESUME_HINT: &str = "The same command resumes from here.";

/// How a trial's conversation stood up to its checks.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    Passed,
    /// It ran to its end, and no rule applied.
    Unchecked,
    Failed(String),
    Broken(String),
}

impl Standing {
    pub(super) fn of(record: &TrialRecord) -> Self {
        let Some(verdict) = &record.verdict else {
            return Self::Broken("it did not finish".into());
        };
        let is_unchecked = record.ending.is_some()
            && record.results.iter().all(|result| result.status == Status::Skip);
        match (verdict.outcome, &verdict.error) {
            (Outcome::Pass, _) => Self::Passed,
            (_, Some(error)) if error.from == ErrorSource::Check && is_unchecked => Self::Unchecked,
            (_, Some(error)) => Self::Broken(error.to_string()),
            (_, None) => {
                let first = Finding::all_in(record).into_iter().next();
                Self::Failed(first.map(|finding| finding.headline).unwrap_or_default())
            }
        }
    }

    pub(super) fn passed(&self) -> Option<bool> {
        match self {
            Self::Passed => Some(true),
            Self::Failed(_) => Some(false),
            Self::Unchecked | Self::Broken(_) => None,
        }
    }
}

pub(super) fn recording_of(record: &TrialRecord) -> Recording {
    Recording { answer: record.last_answer().into(), trace: record.trace().into_owned() }
}

pub(super) fn secrets_of(suite: &Suite) -> Result<Secrets, Failure> {
    Ok(runlines_engine::secrets_of(suite, &runlines_suite::environment(&suite.dir)?))
}

/// One trial of each case, in a run like any other, which the same command goes on with after a
/// stop. An agent that cannot start exits with `unfit`.
pub(super) async fn run_once(
    mut suite: Suite,
    unfit: Exit,
    ui: &dyn Frontend,
) -> Result<StoredRun, Failure> {
    if suite.target == Target::Absent {
        let message =
            "the suite names no agent to run\nAdd `target:` or `runner: module:function`.";
        return Err(Failure::new(message).exiting(unfit));
    }
    suite.run.count = 1;
    let prepared = prepare(suite).await.map_err(|failure| failure.exiting(unfit))?;
    let (header, unfinished) = (Header::new(Origin::Live), Unfinished::of(&prepared, &()));
    let create = || Run::create(&prepared, &header, &Plan::Even(1), &mut std::iter::empty());
    let mut run = unfinished.take_up(create)?;
    let cases = counted(prepared.suite().cases.len(), "case");
    let dir = near(&run.stored().dir).display();
    match run.is_blank() {
        true => ui.note(format_args!("Running {cases} in {dir}")),
        false => ui.note(format_args!(
            "Resuming {cases} in {dir}\nIf the agent has changed since, delete that folder to start over."
        )),
    }
    match play(&mut run, &prepared, ui).await? {
        None => {
            prepared.dismiss().await;
            unfinished.finish()?;
        }
        Some(Stop::Interrupted) => {
            let message = format!("interrupted, so nothing was written\n{RESUME_HINT}");
            return Err(Failure::new(message).exiting(Exit::Interrupted));
        }
        Some(stop) => ui.warn(format_args!("the run stopped early: {stop}\n{RESUME_HINT}")),
    }
    Ok(run.close()?)
}

/// What each case gives when nothing is checked, and so no judge is paid. Cases that break are
/// told of and left out. As in AgentCI, it exits with 1 if none answers.
pub(super) async fn sample(
    mut suite: Suite,
    ui: &dyn Frontend,
) -> Result<Vec<(Arc<Case>, Recording)>, Failure> {
    for case in suite.cases.iter_mut().map(Arc::make_mut) {
        case.remove_checks();
    }
    let run = run_once(suite, Exit::AgentFailed, ui).await?;
    let mut answers = Vec::new();
    for trial in run.trials() {
        let record = run.record(trial.id)?;
        match Standing::of(&record) {
            Standing::Broken(why) => ui.note(format_args!("Left out {}: {why}", trial.case.id)),
            _ => answers.push((trial.case, recording_of(&record))),
        }
    }
    match answers.is_empty() {
        true => Err(Failure::new("no case got an answer, so nothing was written")
            .exiting(Exit::AgentFailed)),
        false => Ok(answers),
    }
}
