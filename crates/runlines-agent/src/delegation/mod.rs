//! Subagents: the same loop, started by a tool call.

mod clock;
mod event;
mod lineage;
mod report;
mod subagent;
mod tool;

pub use event::Delegated;
pub(crate) use lineage::Lineage;
pub use report::{Report, ReportStatus};
pub(crate) use subagent::{MOST_AT_ONCE, Subagent};
pub use tool::Subagents;
