use std::path::PathBuf;

use runlines_core::suite::{Case, Suite};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_lab::Experiment;
use runlines_lab::shrink::{FailedTrial, Shrunk, Standard};
use runlines_report::words::near;

use super::trial::{TrialName, prepare_for, suite_of};
use crate::experiment::{exit_if_stopped, run_experiment};
use crate::{Concluded, Failure, Frontend, Pace};

pub struct ShrinkRequest {
    pub trial: TrialName,
    /// The check to follow, such as forbidden_tools. By default, the first that failed
    pub check: Option<String>,
    /// Turns that must stay as they are, such as the one that asks
    pub keep: Vec<usize>,
    /// The most replays of each cut
    pub replays: u32,
    /// How many of them must fail. By default, 2
    pub need: Option<u32>,
    /// Take the target and the grader from this suite. By default, those of the run
    pub config: Option<PathBuf>,
    pub pace: Pace,
}

impl ShrinkRequest {
    /// With every default.
    pub fn of(trial: TrialName, pace: Pace) -> Self {
        let replays = Standard::default().of;
        Self { trial, check: None, keep: Vec::new(), replays, need: None, config: None, pace }
    }
}

pub struct ShrinkResult {
    pub shrunk: Shrunk,
    /// The command that keeps it as a case, if it is fit for that.
    pub promote_command: Option<String>,
}

/// Cuts a failed conversation down to what it takes to fail.
pub async fn shrink(
    request: ShrinkRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<ShrinkResult>, Failure> {
    let need = request.need.unwrap_or(Standard::default().need.min(request.replays));
    if need > request.replays {
        return Err(Failure::new(format!(
            "{need} of {} replays can never fail\nRaise --replays.",
            request.replays
        )));
    }
    let (run, trial) = request.trial.find(|_, _| false)?;
    let failed_trial = FailedTrial::of(&run, &trial, request.check.as_deref())?;
    let turns = counted(failed_trial.turns(), "turn");
    if let Some(turn) = request.keep.iter().find(|turn| !(1..=failed_trial.turns()).contains(turn))
    {
        return Err(Failure::new(format!(
            "there is no turn {turn} to keep: the trial has {turns}"
        )));
    }
    let mut suite = suite_of(&run, request.config.as_deref(), ui)?;
    request.pace.apply(&mut suite.run);
    // Replays are scripted, so they need no tester to speak and no observer.
    let scripted = Case { simulated: false, ..failed_trial.case.clone() };
    let prepared = prepare_for(scripted.into(), Suite { observer: None, ..suite }).await?;
    let folder = Shrunk::folder(&run, trial.id);
    let lab = Experiment::open(&folder, prepared)?;
    let (id, case) = (trial.id, &trial.case.id);
    ui.note(format_args!(
        "Shrinking the {turns} of trial {id} ({case}) on `{}`.",
        failed_trial.check()
    ));
    let standard = Standard { need, of: request.replays };
    let shrunk =
        run_experiment(&lab, failed_trial.shrink(&lab, standard, &request.keep), ui).await?;
    folder.store(&shrunk)?;
    ui.note(format_args!("In all, the agent was sent {}.", counted(shrunk.calls, "message")));
    let mut promote_command = None;
    let exit = match exit_if_stopped(&lab) {
        Some(exit) => Ok(exit),
        None if !shrunk.is_reproducible => {
            let message = "the failure does not come back often enough, so nothing was cut\nFor a rare one, raise --replays or lower --need.";
            Err(Failure::new(message).exiting(Exit::Incomplete))
        }
        None => {
            if shrunk.reproduced < need {
                ui.warn("the result failed less often in new replays than the search required");
            }
            promote_command =
                Some(format!("runlines promote {} {}", near(&run.dir).display(), id.0));
            Ok(Exit::Passed)
        }
    };
    Ok(Concluded { result: ShrinkResult { shrunk, promote_command }, exit })
}
