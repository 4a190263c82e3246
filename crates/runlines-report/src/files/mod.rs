//! The files beside the journal, with agent-convo's names and keys.

mod conversation;
mod rows;
mod writer;

pub(crate) use conversation::folder_of;
pub(crate) use rows::{MessageRow, message_rows, write_markdown_turns};
pub use writer::{FileWriter, write_files};
