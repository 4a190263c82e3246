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

    pub fn entry(&self) -> Result<Entry, JournalError> {
        Ok(Entry { at: self.at, event: serde_json::from_str(&self.body)? })
    }
}

/// JSON is read to a depth of 128, and a value is stored a few levels below where it arrived.
const DEEPEST: usize = 100;

/// The JSON of `value`, and whether that may differ from it: secrets are hidden, and what is too
/// deep to be read again is kept as text.
pub(crate) fn json_without_secrets(
    value: &impl Serialize,
    secrets: &Secrets,
) -> serde_json::Result<(String, bool)> {
    fn storable(value: Value, secrets: &Secrets, depth: usize) -> Value {
        let inner = |value| storable(value, secrets, depth + 1);
        match value {
            Value::String(text) => secrets.hide(&text).into(),
            Value::Array(_) | Value::Object(_) if depth == DEEPEST => {
                secrets.hide(&value.to_string()).into()
            }
            Value::Array(items) => items.into_iter().map(inner).collect(),
            Value::Object(fields) => {
                // A variable such as SORT_KEY could hold the name of one of our own fields.
                let is_ours = |key: &str| key.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
                let name =
                    |key: String| if is_ours(&key) { key } else { secrets.hide(&key).into() };
                fields.into_iter().map(|(key, field)| (name(key), inner(field))).collect()
            }
            plain => plain,
        }
    }
    let text = serde_json::to_string(value)?;
    let brackets = text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count();
    if brackets <= DEEPEST && matches!(secrets.hide(&text), std::borrow::Cow::Borrowed(_)) {
        return Ok((text, false));
    }
    let stored = storable(serde_json::to_value(value)?, secrets, 0).to_string();
    let is_changed = stored != text;
    Ok((stored, is_changed))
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
