//! The agent that stands alone, and its stored chats.

mod chats;
mod open;

pub use chats::find_chat;
pub use open::{AgentRequest, open_agent, working_folder};
