//! Checks that code decides, and the questions that are left for a judge.

mod result;
mod spec;

pub use result::{CheckResult, Layer, Status};
pub use spec::{Checks, Evidence, JudgeQuestion, Rubric, RubricExample};
