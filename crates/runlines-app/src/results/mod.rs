//! Reading stored runs. Nothing here calls a model.

mod baseline_file;
mod compare;
mod reading;

pub(crate) use baseline_file::is_incomplete;
pub use baseline_file::refusal_to_replace;
pub use compare::{compare, compare_many};
pub use reading::{Latest, RunsFolders, report, search, status};
