mod command;
mod dry_run;
mod resume;
mod run;
mod selection;

pub(super) use command::Command;
