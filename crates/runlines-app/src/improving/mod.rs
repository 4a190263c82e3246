//! Searching for an edit that helps, and proving it on fresh trials.

mod converge;
mod converge_log;
mod files;
mod improve;
mod job;
pub mod wording;

pub use converge::{ConvergeRequest, converge};
pub use converge_log::Converged;
pub(crate) use files::stamp;
pub use improve::{ImproveRequest, improve};
pub use job::EditOptions;
pub(crate) use job::Job;
