mod command;
mod export;
mod report;
mod serve;
mod status;

pub(super) use command::Command;
