use std::io;

use runlines_engine::journal::JournalError;
use runlines_suite::LoadError;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Bad input, with its cause and a hint.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Io(#[from] io::Error),
}
