mod command;
mod data;
mod diagnose;
mod fork;
mod input;
mod optimize;
mod promote;
mod shrink;
mod trial;

pub(crate) use command::Command;
pub(crate) use diagnose::report_sessions;
pub(crate) use input::Input;
pub(crate) use shrink::prepare_for_replays;
pub(crate) use trial::{find_trial, suite_of};
