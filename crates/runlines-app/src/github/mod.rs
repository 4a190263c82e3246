//! The steps of `action.yml` before and after the run. They share a folder, which has the `Job`.

mod api;
mod baseline;
mod comment;
mod finish;
mod job;
mod start;
mod workflow;

pub use comment::comment;
pub use finish::finish;
pub use start::start;

/// A step's outputs, by name.
pub type Outputs = Vec<(&'static str, String)>;
