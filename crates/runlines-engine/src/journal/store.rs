use std::path::Path;

use async_trait::async_trait;
use jiff::Timestamp;
use runlines_core::env::Secrets;

use super::stored_text::event_json;
use crate::event::Entry;
use crate::trial::TrialId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JournalError(pub String);

impl From<rusqlite::Error> for JournalError {
    fn from(error: rusqlite::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<serde_json::Error> for JournalError {
    fn from(error: serde_json::Error) -> Self {
        Self(format!("an entry is damaged: {error}"))
    }
}

impl From<JournalError> for std::io::Error {
    fn from(error: JournalError) -> Self {
        Self::other(format!("cannot read the journal: {error}"))
    }
}

/// An entry as it is stored.
#[derive(Clone, Debug)]
pub struct Row {
    pub trial: TrialId,
    pub at: Timestamp,
    pub body: String,
}

impl Row {
    /// Of an entry that may have been stored before. Hides secrets in `entry` too.
    pub fn of(trial: TrialId, entry: &mut Entry, secrets: &Secrets) -> Result<Self, JournalError> {
        let (body, changed) = event_json(&entry.event, false, secrets)?;
        if changed {
            entry.event = serde_json::from_str(&body)?;
        }
        Ok(Self { trial, at: entry.at, body })
    }

    /// Of what just happened, with the entry as it will be read if that differs.
    pub(crate) fn of_real(
        trial: TrialId,
        entry: &Entry,
        secrets: &Secrets,
    ) -> Result<(Self, Option<Entry>), JournalError> {
        let (body, changed) = event_json(&entry.event, true, secrets)?;
        let row = Self { trial, at: entry.at, body };
        let stored = changed.then(|| row.entry()).transpose()?;
        Ok((row, stored))
    }

    pub fn entry(&self) -> Result<Entry, JournalError> {
        Ok(Entry { at: self.at, event: serde_json::from_str(&self.body)? })
    }
}

/// Where trials write. Rows are stored in the order given, each batch whole or not at all.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Stores rows soon. For what costs nothing to do again.
    fn queue(&self, rows: Vec<Row>);

    /// Returns when these rows, and all queued before them, would survive the end of the process.
    async fn commit(&self, rows: Vec<Row>) -> Result<(), JournalError>;

    /// Where trials may keep files that a resume will find again.
    fn folder(&self) -> Option<&Path> {
        None
    }
}
