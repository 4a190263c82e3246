mod command;
mod evidence;
mod evolve;
mod files;
mod improve;
mod job;

pub(super) use command::Command;
pub(super) use evolve::{check_evolution, evolve_tester};
