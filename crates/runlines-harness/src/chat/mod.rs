//! Stored chats, streamed as events.

mod approvals;
mod event;
mod harness;
mod room;
mod scribe;
mod voice;

pub use event::{ChatEvent, Happening, Listener, TurnReport, TurnStatus};
pub use harness::{DEFAULT_COMPACT_ABOVE, Harness, Settings};
