//! Formats of other tools that are lowered to the same cases as ours.

mod legacy;
mod tasks;

pub(crate) use legacy::legacy_suite;
pub(crate) use tasks::task_suite;
