//! Recorded answers and traces, kept in git, that later runs are compared with.

mod attach;
mod compare;
mod file;
mod grade;
mod shelf;

pub use attach::{attach, skipped_rules};
pub use compare::{Change, Changes};
pub use file::{Baseline, BaselineError};
pub use grade::grade;
pub use shelf::{Shelf, file_name};
