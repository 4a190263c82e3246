use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use runlines_core::locked;
use runlines_core::suite::Case;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde::de::DeserializeOwned;

use super::schema::VERSION;
use super::{JournalError, Note};
use crate::event::{Entry, Event, Verdict};
use crate::trial::TrialId;

/// How far a trial has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    NotStarted,
    Unfinished,
    Finished(Verdict),
}

pub(crate) struct SqliteReader(Mutex<Connection>);

impl SqliteReader {
    pub(crate) fn open(file: &Path) -> Result<Self, JournalError> {
        // Write access, where the file allows it, lets SQLite recover from a kill.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let opened = Self::of(Connection::open_with_flags(file, flags)?);
        if opened.is_ok() || file.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0)
        {
            return opened;
        }
        // In a folder that cannot be written there is no room for SQLite's locks, and no need.
        let path = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let uri = format!("file:{path}?immutable=1");
        Self::of(Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_URI)?)
    }

    pub(crate) fn of(database: Connection) -> Result<Self, JournalError> {
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            1..=VERSION => Ok(Self(Mutex::new(database))),
            0 => Err(JournalError("it is not a runlines journal".into())),
            newer => Err(JournalError(format!(
                "it has format {newer}, and this runlines reads up to {VERSION}; upgrade runlines"
            ))),
        }
    }

    /// Until it is dropped, every read sees the journal as the next one does.
    pub(crate) fn freeze(&self) -> Result<(), JournalError> {
        Ok(self.database().execute_batch("BEGIN")?)
    }

    pub(crate) fn note<T: DeserializeOwned>(&self, note: Note) -> Result<T, JournalError> {
        let latest = "SELECT body FROM notes WHERE kind = ? ORDER BY seq DESC LIMIT 1";
        let body = self.database().query_row(latest, [note.kind()], |row| row.get(0)).optional()?;
        let body: String = body.unwrap_or_else(|| "null".into());
        Ok(serde_json::from_str(&body)?)
    }

    /// How many events and notes it has.
    pub(crate) fn length(&self) -> Result<i64, JournalError> {
        let sum = "SELECT ifnull((SELECT max(seq) FROM events), 0) + (SELECT max(seq) FROM notes)";
        Ok(self.database().query_row(sum, [], |row| row.get(0))?)
    }

    pub(crate) fn cases(&self) -> Result<Vec<Arc<Case>>, JournalError> {
        let database = self.database();
        let mut select = database.prepare("SELECT body FROM cases ORDER BY seq")?;
        select.query_and_then([], body)?.collect()
    }

    pub(crate) fn history(&self, trial: TrialId) -> Result<Vec<Entry>, JournalError> {
        self.entries("SELECT body, at FROM events WHERE trial = ? ORDER BY seq", trial)
    }

    pub(crate) fn history_without_calls(&self, trial: TrialId) -> Result<Vec<Entry>, JournalError> {
        let select = r#"SELECT body, at FROM events
            WHERE trial = ? AND substr(body, 1, 10) != '{"called":' ORDER BY seq"#;
        self.entries(select, trial)
    }

    fn entries(&self, select: &str, trial: TrialId) -> Result<Vec<Entry>, JournalError> {
        let database = self.database();
        let mut select = database.prepare_cached(select)?;
        let entry = |row: &rusqlite::Row<'_>| {
            let at = Timestamp::from_microsecond(row.get(1)?).unwrap_or_default();
            Ok(Entry { at, event: body(row)? })
        };
        select.query_and_then([trial.0], entry)?.collect()
    }

    pub(crate) fn event_count(&self, trial: TrialId) -> Result<u32, JournalError> {
        let database = self.database();
        let mut select = database.prepare_cached("SELECT count(*) FROM events WHERE trial = ?")?;
        Ok(select.query_row([trial.0], |row| row.get(0))?)
    }

    pub(crate) fn progress(&self, trial: TrialId) -> Result<Progress, JournalError> {
        let database = self.database();
        let mut select = database
            .prepare_cached("SELECT body FROM events WHERE trial = ? ORDER BY seq DESC LIMIT 1")?;
        let last = select.query_and_then([trial.0], body)?.next().transpose()?;
        Ok(match last {
            None => Progress::NotStarted,
            Some(Event::Finished(verdict)) => Progress::Finished(verdict),
            Some(_) => Progress::Unfinished,
        })
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        locked(&self.0)
    }
}

fn body<T: DeserializeOwned>(row: &rusqlite::Row<'_>) -> Result<T, JournalError> {
    Ok(serde_json::from_slice(row.get_ref(0)?.as_bytes().unwrap_or_default())?)
}
