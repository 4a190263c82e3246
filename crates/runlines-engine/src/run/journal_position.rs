use std::path::Path;

use serde::{Deserialize, Serialize};

use super::lock::WriteLock;
use super::{JOURNAL_FILE, RunError, StoredRun};
use crate::journal::SqliteReader;

/// How far a run has come. A journal only grows, so a view is current while this stays the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalPosition {
    pub length: i64,
    pub is_live: bool,
}

impl JournalPosition {
    /// Quick however large the run is.
    pub fn of(dir: &Path) -> Result<Self, RunError> {
        let (is_live, file) = (WriteLock::is_held(dir), dir.join(JOURNAL_FILE));
        if !file.is_file() {
            return StoredRun::open(dir)?.journal_position().map_err(RunError::journal(dir));
        }
        let length = SqliteReader::open(&file).and_then(|reader| reader.length());
        Ok(Self { length: length.map_err(RunError::journal(dir))?, is_live })
    }
}
