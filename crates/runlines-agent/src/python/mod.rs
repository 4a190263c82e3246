//! The user's Python code, run in the user's own environment with nothing of ours installed.

mod check;
mod hosted;
mod interpreter;
mod runner;

pub use check::{CheckAnswer, CheckWorker};
pub use hosted::is_hosted;
pub use interpreter::{Modules, worker_command};
pub use runner::{
    ROUTES_VARIABLE, RunnerAnswer, RunnerCall, RunnerError, RunnerWorker, Watched, WatchedReply,
};
