//! The agent that stands alone: `ask`, `chat`, and what they keep.

mod ask;
mod chat;
mod chats;
mod command;

mod knowledge;
mod options;
mod plugin;
mod talk;

pub(crate) use command::Command;
pub(crate) use options::AgentOptions;
