mod bulletin;
mod command;
mod converge;
mod evidence;
mod evolve;
mod files;
mod improve;
mod job;

pub(super) use bulletin::{latest_convergence, show_convergence};
pub(super) use command::Command;
pub(super) use evolve::{check_evolution, evolve_tester};
