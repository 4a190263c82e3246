mod command;
mod export;
mod github;
mod report;
mod serve;
mod status;

pub(super) use command::Command;
