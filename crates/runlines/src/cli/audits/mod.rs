mod blame;
mod command;
mod generate_checks;
mod judge_audit;
mod suite_audit;

pub(super) use command::Command;
