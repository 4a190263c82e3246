mod bootstrap;
mod calibrate;
mod choice;
mod command;
mod diff;
mod list;
mod record;
mod save;
mod trials;

pub(super) use choice::Choice;
pub(super) use command::Command;
