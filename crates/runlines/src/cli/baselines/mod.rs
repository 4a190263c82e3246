mod bootstrap;
mod calibrate;
mod choice;
mod command;
mod diff;
mod list;
mod record;
mod save;

pub(super) use choice::GoldenFlags;
pub(super) use command::Command;
