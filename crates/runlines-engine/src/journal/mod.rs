//! The append-only record of a run. Everything else is a view of it.

mod schema;
mod sqlite_reader;
mod sqlite_writer;
mod store;
mod stored_text;

pub(crate) use schema::{Note, insert_cases, insert_note, insert_rows, new_database};
pub use sqlite_reader::Progress;
pub(crate) use sqlite_reader::SqliteReader;
pub(crate) use sqlite_writer::SqliteJournal;
pub use store::{Journal, JournalError, Row};
pub(crate) use stored_text::{is_restored, json_without_secrets};
