//! The journal of an experiment, whose trials are not planned but found by what they are.

use std::path::Path;
use std::sync::{Arc, Mutex};

use runlines_core::locked;
use rusqlite::Connection;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::RunError;
use super::lock::WriteLock;
use crate::PreparedSuite;
use crate::event::{Entry, PartySpend};
use crate::journal::{Journal, JournalError, Row, SqliteJournal, SqliteReader, new_database};
use crate::trial::{TrialId, TrialRecord};

/// Not `run.db`, so that the folder is never taken for a run.
const FILE: &str = "trials.db";
const NAMES: &str = "CREATE TABLE names (trial INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE)";

pub struct ExperimentJournal {
    // Dropped in this order: the writer tidies the file only when nothing else has it open.
    names: Mutex<Connection>,
    reader: SqliteReader,
    writer: Arc<SqliteJournal>,
    _lock: WriteLock,
}

impl ExperimentJournal {
    /// Opens the journal in `dir` for this process alone, and makes it if it is missing.
    pub fn open(dir: &Path) -> Result<Self, RunError> {
        fs_err::create_dir_all(dir)?;
        let (lock, file) = (WriteLock::take(dir)?, dir.join(FILE));
        let open = || {
            let names = Connection::open(&file)?;
            if names.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
                names.execute_batch(&format!("BEGIN; {NAMES}"))?;
                new_database(&names)?;
                names.execute_batch("COMMIT")?;
            }
            let (reader, writer) = (SqliteReader::open(&file)?, SqliteJournal::open(&file)?);
            names.execute_batch("PRAGMA synchronous = NORMAL")?;
            Ok(Self { names: names.into(), reader, writer: writer.into(), _lock: lock })
        };
        open().map_err(|JournalError(message)| RunError::Unusable { path: file, message })
    }

    /// Whether a process has the journal in `dir` open.
    pub fn is_live(dir: &Path) -> bool {
        WriteLock::is_held(dir)
    }

    pub fn journal(&self) -> Arc<dyn Journal> {
        self.writer.clone()
    }

    /// The same id for the same `identity`, in every process that opens this journal.
    pub fn id_of(&self, identity: &impl Serialize) -> Result<TrialId, JournalError> {
        let hash = format!("{:032x}", xxh3_128(&serde_json::to_vec(identity)?));
        let names = locked(&self.names);
        names.prepare_cached("INSERT OR IGNORE INTO names (hash) VALUES (?)")?.execute([&hash])?;
        let mut select = names.prepare_cached("SELECT trial FROM names WHERE hash = ?")?;
        Ok(TrialId(select.query_row([&hash], |row| row.get(0))?))
    }

    /// Keeps the trials so far, but gives none of their ids again.
    pub fn start_afresh(&self) -> Result<(), JournalError> {
        let unname = "UPDATE names SET hash = trial || ':' || hash WHERE hash NOT LIKE '%:%'";
        Ok(locked(&self.names).execute_batch(unname)?)
    }

    pub fn history(&self, id: TrialId) -> Result<Vec<Entry>, JournalError> {
        self.reader.history(id)
    }

    /// What all its trials have cost, in every process that had it open.
    pub fn spend(&self) -> Result<PartySpend, JournalError> {
        let select = "SELECT ifnull(max(trial), 0) FROM names";
        let last = locked(&self.names).query_row(select, [], |row| row.get(0))?;
        let mut spend = PartySpend::default();
        for id in 1..=last {
            spend.add_all(&TrialRecord::of(&self.history(TrialId(id))?).spend);
        }
        Ok(spend)
    }

    /// Stores the events that a new trial begins with, and gives them as they were stored.
    pub fn begin(
        &self,
        id: TrialId,
        mut prefix: Vec<Entry>,
        prepared: &PreparedSuite,
    ) -> Result<Vec<Entry>, JournalError> {
        let rows = prefix.iter_mut().map(|entry| Row::of(id, entry, &prepared.secrets));
        self.writer.queue(rows.collect::<Result<_, _>>()?);
        Ok(prefix)
    }
}
