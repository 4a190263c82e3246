//! Stored chats, streamed as events.

mod approvals;
mod chat_model;
mod chat_recorder;
mod event;
mod harness;
mod open_chat;

pub use event::{ChatEvent, Happening, Listener, TurnReport, TurnStatus};
pub use harness::{DEFAULT_COMPACT_ABOVE, Harness, Settings};
