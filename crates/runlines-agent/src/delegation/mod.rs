//! Subagents: the same loop, started by a tool call.

mod event;
mod lineage;
mod subagent;
mod tool;

pub use event::Delegated;
pub(crate) use lineage::Lineage;
pub(crate) use subagent::{MOST_AT_ONCE, Subagent};
pub use subagent::{Report, ReportStatus};
pub use tool::Subagents;
