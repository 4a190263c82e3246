//! What every experiment does before and after its calls.

use runlines_core::suite::Suite;
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::Stop;
use runlines_lab::{Experiment, LabError};

use crate::play::close_unless_interrupted;
use crate::{Event, Failure, Frontend};

const CALLS_WORTH_ASKING: u64 = 200;

/// A result that is shown whatever the exit code is.
pub struct Concluded<T> {
    pub result: T,
    /// An error here came after the result, and is shown after it.
    pub exit: Result<Exit, Failure>,
}

/// States the most that `what` can take, and asks if that is much and there is no budget.
pub(crate) fn state_cost(
    what: &str,
    calls: u64,
    suite: &Suite,
    yes: bool,
    ui: &dyn Frontend,
) -> Result<(), Failure> {
    let calls = suite.run.max_calls.map_or(calls, |most| calls.min(most));
    ui.note(format_args!("{what}: at most {}.", counted(calls, "call")));
    let has_budget = suite.run.max_calls.is_some() || suite.run.max_cost_usd.is_some();
    if !yes && !has_budget && calls > CALLS_WORTH_ASKING && ui.ask("Go on?") == Some(false) {
        return Err(Failure::new("nothing was run").exiting(Exit::Interrupted));
    }
    Ok(())
}

/// Awaits `work`, which the user can stop, and tells what it cost.
pub(crate) async fn run_experiment<T>(
    lab: &Experiment,
    work: impl Future<Output = Result<T, LabError>>,
    ui: &dyn Frontend,
) -> Result<T, Failure> {
    let done = ui.stoppable(lab.control(), work).await;
    ui.on_event(Event::ExperimentEnded(lab.spent()));
    close_unless_interrupted(lab.prepared(), lab.control().stop()).await;
    if let Some(stop) = lab.control().stop().filter(|_| done.is_ok()) {
        ui.warn(format_args!("stopped early: {stop}\nThe same command goes on from here."));
    }
    done.map_err(|error| {
        Failure::new(error).exiting(exit_if_stopped(lab).unwrap_or(Exit::Incomplete))
    })
}

pub(crate) fn exit_if_stopped(lab: &Experiment) -> Option<Exit> {
    let exit =
        |stop: &Stop| if *stop == Stop::Interrupted { Exit::Interrupted } else { Exit::Incomplete };
    lab.control().stop().map(exit)
}
