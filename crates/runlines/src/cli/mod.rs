//! The commands, in a folder for each group of `--help` and a file for each command.

mod agent;
mod audits;
mod baselines;
mod compat;
mod fixing;
mod improving;
mod logging;
mod mcp;
mod results;
mod root;
mod running;
mod shared;
mod start;
mod verdicts;

pub(crate) use logging::start_logging;
pub(crate) use root::parse;
pub(crate) use shared::print_failure;
