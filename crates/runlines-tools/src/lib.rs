//! The built-in tools: files, sandboxed code, the web, chat memory and retrieval. No stable API.

mod catalog;
pub mod chats;
mod echo;
mod files;
mod folder;
mod knowledge;
pub mod sandbox;
mod store;
mod web;

pub use echo::Echo;
pub use files::Files;
pub use knowledge::{Found, IngestOptions, Ingested, Knowledge, Passage, Query, Stats};
pub use sandbox::Exec;
pub use store::StoreError;
pub use web::Web;
