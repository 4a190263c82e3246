use std::path::{Path, PathBuf};

use crate::journal::JournalError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{0} is not a run's folder: it has no run.db or manifest.json")]
    NotARun(PathBuf),
    #[error("another process is writing to {0}; wait for it, or watch it with `runlines status`")]
    Busy(PathBuf),
    #[error("agent-convo wrote {0}, which does not contain its suite; give it with --config FILE")]
    NeedsSuite(PathBuf),
    #[error(
        "the suite is not the one that this run began with: {0}\nStart a new run for changed cases."
    )]
    Changed(String),
    #[error("a run can have at most {} trials", u32::MAX)]
    TooManyTrials,
    #[error("cannot use {path}: {message}")]
    Unusable { path: PathBuf, message: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl RunError {
    /// For `map_err` on the journal in the run folder `dir`.
    pub(super) fn journal(dir: &Path) -> impl Fn(JournalError) -> Self {
        |error| Self::Unusable { path: dir.join(super::JOURNAL_FILE), message: error.0 }
    }
}
