mod against;
mod command;
mod compare;
mod draft;
mod import;
mod privacy;
mod regrade;

pub(super) use against::{AgainstFlags, baseline_for};
pub(super) use command::Command;
