//! Doing an experiment at the terminal.

use std::io;

use runlines_core::suite::Suite;
use runlines_core::text::counted;
use runlines_engine::Stop;
use runlines_lab::{Experiment, ExperimentFolder, LabError};
use runlines_report::Exit;
use runlines_report::escape::write_json;
use runlines_report::words::cost;
use serde::Serialize;

use super::perform::heed_signals;
use super::{Failure, confirm, print_note, warn, write_to};

const CALLS_WORTH_ASKING: u64 = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Layout {
    #[default]
    Console,
    Json,
}

impl Layout {
    /// Prints `result` as JSON, or lets `describe` print it.
    pub(crate) fn show<T: Serialize>(self, result: &T, describe: fn(&T)) -> io::Result<()> {
        match self {
            Self::Console => describe(result),
            Self::Json => {
                write_to(None, |out| write_json(out, &ExperimentFolder::document(result)))?
            }
        }
        Ok(())
    }
}

/// States the most that `what` can take, and asks if that is much and there is no budget.
pub(crate) fn state_cost(what: &str, calls: u64, suite: &Suite, yes: bool) -> Result<(), Failure> {
    let calls = suite.run.max_calls.map_or(calls, |most| calls.min(most));
    print_note(format_args!("{what}: at most {}.", counted(calls, "call")));
    let has_budget = suite.run.max_calls.is_some() || suite.run.max_cost_usd.is_some();
    if !yes && !has_budget && calls > CALLS_WORTH_ASKING && confirm("Go on?") == Some(false) {
        return Err(Failure::new("nothing was run").exiting(Exit::Interrupted));
    }
    Ok(())
}

/// Awaits `work` with Ctrl-C heeded, and tells what it cost.
pub(crate) async fn conduct<T>(
    lab: &Experiment,
    work: impl Future<Output = Result<T, LabError>>,
) -> Result<T, Failure> {
    let done = tokio::select! {
        biased;
        () = heed_signals(lab.control(), |line| print_note(line)) => Err(LabError::Stopped(Stop::Interrupted)),
        done = work => done,
    };
    let spent = lab.spent();
    print_note(format_args!(
        "Made {}; cost {}.",
        counted(spent.calls, "new model call"),
        cost(&spent)
    ));
    match lab.control().stop() {
        None => lab.prepared().dismiss().await,
        Some(stop) if done.is_ok() => {
            warn(format_args!("stopped early: {stop}\nThe same command goes on from here."));
        }
        Some(_) => {}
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
