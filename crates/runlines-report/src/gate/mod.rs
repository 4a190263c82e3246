//! A run set against a baseline.

mod file;
mod verdict;
mod wording;

pub use file::{refusal_to_replace, write_baseline};
pub use verdict::Gate;
