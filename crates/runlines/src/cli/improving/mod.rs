mod command;
mod converge;
mod improve;

pub(super) use command::Command;
pub(super) use converge::show_convergence;
