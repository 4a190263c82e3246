mod command;
mod data;
mod diagnose;
mod input;
mod optimize;

pub(crate) use command::Command;
pub(crate) use diagnose::report_sessions;
pub(crate) use input::Input;
