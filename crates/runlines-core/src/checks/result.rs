use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::is_default;

/// What one check, rubric or criterion found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub layer: Layer,
    /// The suite's key, such as `forbidden_tools`.
    pub check: String,
    pub status: Status,
    /// One line for a person. Empty for a code check that passed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
    /// The reply that it is about, from 1. `None` for the whole conversation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reply: Option<u32>,
    /// Measured values, such as a recall or a judge's score.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub details: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Correctness,
    Path,
    Retrieval,
    Cost,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It did not apply, as a match mode without a baseline. It is no evidence of a pass.
    Skip,
    Pass,
    /// A soft rule is broken.
    Warn,
    /// A soft rule needs what nobody observed. It counts as a warning and is no evidence of a pass.
    Unobserved,
    /// A hard rule could not be decided, as `forbidden_tools` when no tool call was observed.
    Error,
    Fail,
}

impl CheckResult {
    pub fn new(layer: Layer, check: &str, status: Status, message: impl Into<String>) -> Self {
        let (check, message) = (check.to_owned(), message.into());
        Self { layer, check, status, message, reply: None, details: Value::Null }
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }
}

impl Status {
    pub fn is_warning(self) -> bool {
        matches!(self, Self::Warn | Self::Unobserved)
    }
}
