use std::fmt;

use serde::{Deserialize, Serialize};

/// How a trial ended. An error is neither a pass nor a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail,
    Error,
}

/// What kept a trial from getting a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorSource {
    Target,
    Tester,
    Observer,
    Judge,
    Check,
    Budget,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{from} error: {message}")]
pub struct TrialError {
    #[serde(rename = "source")]
    pub from: ErrorSource,
    pub message: String,
}

impl TrialError {
    pub fn new(from: ErrorSource, message: impl Into<String>) -> Self {
        Self { from, message: message.into() }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
        })
    }
}

impl fmt::Display for ErrorSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Target => "target",
            Self::Tester => "tester",
            Self::Observer => "observer",
            Self::Judge => "judge",
            Self::Check => "check",
            Self::Budget => "budget",
        })
    }
}
