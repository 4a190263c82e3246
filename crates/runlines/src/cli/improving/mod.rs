mod command;
mod converge;
mod converge_log;
mod evidence;
mod evolve;
mod files;
mod improve;
mod job;

pub(super) use command::Command;
pub(super) use converge_log::{latest_convergence, show_convergence};
pub(super) use evolve::{check_evolution, evolve_tester};
