mod cluster;
mod command;
mod dry_run;
mod from_python;
mod merge;
mod resume;
mod run;
mod selection;

pub(super) use command::Command;
