//! Child processes that never outlive runlines.

mod group;
mod lines;

pub use group::{Group, command};
pub use lines::{LineInput, LineProcess, ProcessError};
