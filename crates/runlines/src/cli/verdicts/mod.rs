mod against;
mod command;
mod compare;
mod draft;
mod import;
mod regrade;
mod tasks;

pub(super) use against::AgainstFlags;
pub(super) use command::Command;
