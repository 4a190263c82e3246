//! Retrieval: folders of documents, searched by keyword and by meaning.

mod base;
mod chunks;
mod embed;
mod ingest;
mod keywords;
mod search;
mod sketch;
mod tool;
mod vectors;
mod walk;

pub use base::{Knowledge, Stats};
pub use ingest::{IngestOptions, Ingested};
pub use search::{Found, Passage, Query};
