mod command;
mod compare;
mod import;
mod regrade;

pub(super) use command::Command;
