//! The append-only record of a run. Everything else is a view of it.

mod schema;
mod sqlite_reader;
mod sqlite_writer;
mod store;

pub(crate) use schema::{Note, insert_cases, insert_note, insert_rows, new_database};
pub use sqlite_reader::Progress;
pub(crate) use sqlite_reader::SqliteReader;
pub(crate) use sqlite_writer::SqliteJournal;
pub(crate) use store::json_without_secrets;
pub use store::{Journal, JournalError, Row};
