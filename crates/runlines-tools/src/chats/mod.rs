//! Chats, kept in SQLite.

mod import;
mod search;
mod store;
mod tool;

pub use import::Imported;
pub use search::Hit;
pub use store::{Chat, ChatStore, DEFAULT_NAMESPACE};
pub use tool::MemorySearch;
