//! A run set against a baseline.

mod file;
mod verdict;
mod wording;

pub use file::write_baseline;
pub use verdict::Gate;
