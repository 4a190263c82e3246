use std::io;

use runlines_analysis::ReadError;
use runlines_core::TrialError;
use runlines_engine::journal::JournalError;
use runlines_engine::run::RunError;
use runlines_engine::{PrepareError, Stop};
use runlines_suite::LoadError;

#[derive(Debug, thiserror::Error)]
pub enum LabError {
    /// By Ctrl-C, the budget or a refused key. What was paid for is kept.
    #[error("stopped early: {0}")]
    Stopped(Stop),
    /// A model that was asked a question gave nothing usable.
    #[error("{}", .0.message)]
    Unanswered(TrialError),
    /// Bad input, with its cause and a hint.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    PreparedSuite(#[from] PrepareError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl LabError {
    /// `Ok(None)` for an experiment that was stopped, so that its results so far can be shown.
    pub fn unless_stopped<T>(result: Result<T, Self>) -> Result<Option<T>, Self> {
        match result {
            Err(Self::Stopped(_)) => Ok(None),
            other => other.map(Some),
        }
    }
}
