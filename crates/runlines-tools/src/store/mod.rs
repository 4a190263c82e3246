//! What the chat store and the knowledge store share.

mod database;
pub(crate) mod words;

pub use database::StoreError;
pub(crate) use database::{Format, write};
