use std::sync::Arc;

use jiff::Timestamp;
use runlines_core::env::Secrets;
use runlines_core::suite::Case;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::{JournalError, Row, json_without_secrets};

/// Version 2 only adds kinds of event and keys, so a journal of version 1 is read as it is.
pub(super) const VERSION: u32 = 2;

/// Times are microseconds since 1970, and bodies are JSON.
const TABLES: &str = "
    CREATE TABLE notes (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE cases (seq INTEGER PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE events (seq INTEGER PRIMARY KEY, trial INTEGER NOT NULL, at INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX events_of_trial ON events (trial);
";

/// Facts about the whole run. The latest of each kind applies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Note {
    Header,
    Suite,
    Plan,
    Stop,
    Flips,
    Away,
    BlameSpend,
}

impl Note {
    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Header => "header",
            Self::Suite => "suite",
            Self::Plan => "plan",
            Self::Stop => "stop",
            Self::Flips => "flips",
            Self::Away => "away",
            Self::BlameSpend => "blame_spend",
        }
    }
}

pub(crate) fn new_database(database: &Connection) -> Result<(), JournalError> {
    database.pragma_update(None, "user_version", VERSION)?;
    Ok(database.execute_batch(TABLES)?)
}

pub(crate) fn insert_note(
    database: &Connection,
    note: Note,
    value: &impl Serialize,
    secrets: &Secrets,
) -> Result<(), JournalError> {
    let body = json_without_secrets(value, secrets)?;
    let values = params![Timestamp::now().as_microsecond(), note.kind(), body];
    database.execute("INSERT INTO notes (at, kind, body) VALUES (?, ?, ?)", values)?;
    Ok(())
}

pub(crate) fn insert_cases(database: &Connection, cases: &[Arc<Case>]) -> Result<(), JournalError> {
    let mut insert = database.prepare("INSERT INTO cases (body) VALUES (?)")?;
    for case in cases {
        insert.execute([json_without_secrets(case, &Secrets::default())?])?;
    }
    Ok(())
}

pub(crate) fn insert_rows<'a>(
    database: &Connection,
    rows: impl IntoIterator<Item = &'a Row>,
) -> Result<(), JournalError> {
    let mut insert =
        database.prepare_cached("INSERT INTO events (trial, at, body) VALUES (?, ?, ?)")?;
    for row in rows {
        insert.execute(params![row.trial.0, row.at.as_microsecond(), row.body])?;
    }
    Ok(())
}
