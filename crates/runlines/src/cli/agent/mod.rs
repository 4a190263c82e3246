//! The agent that stands alone: `ask`, `chat`, and what they keep.

mod ask;
mod chat;
mod chat_json;
mod chats;
mod command;
pub(crate) mod eval;
mod knowledge;
mod options;
mod plugin;
mod talk;

pub(crate) use ask::with_run_as_ask;
pub(crate) use command::Command;
pub(crate) use options::{AgentOptions, working_folder};
