use runlines_core::{ErrorSource, TrialError};

use crate::journal::JournalError;

/// What keeps a trial from taking its next step.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Halt {
    /// The trial finishes with this error.
    #[error(transparent)]
    Error(#[from] TrialError),
    /// The run is stopping. The trial stays as it is.
    #[error("the run is stopping")]
    Paused,
    #[error(transparent)]
    Journal(#[from] JournalError),
}

impl Halt {
    pub(crate) fn error(from: impl Into<ErrorSource>, message: impl ToString) -> Self {
        Self::Error(TrialError::new(from.into(), message.to_string()))
    }

    /// A halt that passed through the agent loop, or else the loop's own failure.
    pub(crate) fn from_loop(from: impl Into<ErrorSource>, fatal: runlines_agent::Fatal) -> Self {
        fatal.downcast().map_or_else(|other| Self::error(from, other), |halt| *halt)
    }
}
