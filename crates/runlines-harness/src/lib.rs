//! Puts the agent loop, the built-in tools and the plugins together: a [`Toolkit`] for a suite's
//! roles, and a [`Harness`] for stored chats.

mod chat;
mod error;
mod folder;
mod model_choice;
mod toolkit;

pub use chat::{
    ChatEvent, DEFAULT_COMPACT_ABOVE, Entry, Happening, Harness, Listener, Settings, Standing,
    StoredChats, Transcript, Turn, TurnReport, TurnRequest, TurnStatus, USUAL_PATIENCE,
    cut_replies,
};
pub use error::HarnessError;
pub use folder::AgentFolder;
pub use model_choice::{DUMMY, ModelChoice, Provider};
pub use toolkit::{Equipment, Toolkit, TrialMemory, TrialPlace};
