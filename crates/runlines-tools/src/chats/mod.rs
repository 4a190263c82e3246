//! Chats, kept in SQLite.

mod compat;
mod search;
mod store;
mod tool;
mod turns;
mod word_parts;

pub use compat::pyharness_database::Imported;
pub use search::Hit;
pub use store::{Chat, ChatStore, DEFAULT_NAMESPACE};
pub use tool::MemorySearch;
pub use turns::StoredTurn;
