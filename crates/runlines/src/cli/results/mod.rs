mod command;
mod export;
mod report;
mod status;

pub(super) use command::Command;
