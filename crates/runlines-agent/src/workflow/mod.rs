//! Workflows: a model plans a graph of steps, and subagents run it.

mod board;
mod edit;
mod plan;
mod planner;
mod run;
mod tool;

pub use board::Plans;
pub use edit::{Action, Edit};
pub use plan::{Plan, PlanStatus, Step, StepStatus};
