mod command;
mod data;
mod diagnose;
mod explore;
mod fork;
mod optimize;
mod promote;
mod shrink;
mod trial;

pub(crate) use command::Command;
pub(crate) use diagnose::report_sessions;
