//! Stored chats, streamed as events.

mod approvals;
mod chat_model;
mod chat_recorder;
mod event;
mod harness;
mod open_chat;
mod stored_chats;
mod turn;
mod turn_keeper;
mod turn_lock;
mod turn_state;
mod work;

pub use event::{ChatEvent, Happening, Listener, TurnReport, TurnStatus};
pub use harness::{DEFAULT_COMPACT_ABOVE, Harness, Settings, USUAL_PATIENCE};
pub use open_chat::TurnRequest;
pub use stored_chats::{Entry, Standing, StoredChats, Transcript, cut_replies};
pub use turn::Turn;
