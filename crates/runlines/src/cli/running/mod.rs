mod cluster;
mod command;
mod dry_run;
mod from_python;
mod merge;
mod resume;
mod run;
mod selection;

pub(super) use command::Command;
pub(super) use dry_run::calls_by_party;
pub(super) use selection::Selection;
