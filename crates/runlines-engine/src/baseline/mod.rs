//! Recorded answers and traces, kept in git, that later runs are compared with.

mod attach;
mod compare;
mod file;
mod golden_store;
mod grade;

pub use attach::{attach, skipped_rules};
pub use compare::{Change, Changes};
pub use file::{GoldenTrace, GoldenTraceError};
pub use golden_store::{GoldenStore, file_name};
pub use grade::grade;
