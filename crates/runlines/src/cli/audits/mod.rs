mod blame;
mod command;
mod drafting;
mod generate_checks;
mod generate_suite;
mod judge_audit;
mod suite_audit;

pub(super) use blame::blame_flips;
pub(super) use command::Command;
pub(super) use generate_suite::Generate;
