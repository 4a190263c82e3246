//! The user's Python code, run in the user's own environment with nothing of ours installed.

mod interpreter;
mod runner;

pub use interpreter::script_command;
pub use runner::{RunnerAnswer, RunnerCall, RunnerError, RunnerWorker};
