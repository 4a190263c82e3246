use std::path::Path;

use async_trait::async_trait;
use jiff::Timestamp;
use runlines_core::env::Secrets;
use serde::Serialize;
use serde_json::Value;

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
    /// Hides secrets in `entry` too, so that a live trial acts on what a resumed one would read.
    pub fn of(trial: TrialId, entry: &mut Entry, secrets: &Secrets) -> Result<Self, JournalError> {
        let (body, changed) = json_without_secrets(&entry.event, secrets)?;
        if changed {
            entry.event = serde_json::from_str(&body)?;
        }
        Ok(Self { trial, at: entry.at, body })
    }
}

/// The JSON of `value`, and whether a secret was hidden in it.
pub(super) fn json_without_secrets(
    value: &impl Serialize,
    secrets: &Secrets,
) -> serde_json::Result<(String, bool)> {
    fn hide(value: &mut Value, secrets: &Secrets) {
        match value {
            Value::String(text) => *text = secrets.hide(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| hide(item, secrets)),
            Value::Object(fields) => fields.values_mut().for_each(|field| hide(field, secrets)),
            _ => {}
        }
    }
    let text = serde_json::to_string(value)?;
    if matches!(secrets.hide(&text), std::borrow::Cow::Borrowed(_)) {
        return Ok((text, false));
    }
    let mut document = serde_json::to_value(value)?;
    hide(&mut document, secrets);
    Ok((document.to_string(), true))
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
