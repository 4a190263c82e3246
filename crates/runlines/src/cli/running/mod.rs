mod cluster;
mod command;
mod dry_run;
mod from_python;
mod merge;
mod resume;
mod run;

pub(super) use command::Command;

pub(crate) use from_python::FromPython;
