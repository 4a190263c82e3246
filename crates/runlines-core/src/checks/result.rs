use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::details::Details;
use super::info::{CheckInfo, Demand};
use super::old_results;
use crate::is_default;
use crate::text::excerpt;

/// What one check, rubric or criterion found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub details: Details,
    /// The forbidden tools, terms or rules that were found. Each is named as the suite writes it,
    /// and quotes nothing that the agent said.
    #[serde(default, skip_serializing_if = "is_default")]
    pub violations: Vec<String>,
    /// The expected terms that were not found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: Vec<String>,
    /// For a [`Demand::Mixed`] check: one of its prohibitions could not be decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_hide_violation: bool,
}

impl Serialize for CheckResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for CheckResult {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut result = Self::deserialize(deserializer)?;
        old_results::fill_in(&mut result);
        Ok(result)
    }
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
        Self {
            layer,
            check: check.to_owned(),
            status,
            message: message.into(),
            reply: None,
            details: Details::None,
            violations: Vec::new(),
            missing: Vec::new(),
            may_hide_violation: false,
        }
    }

    pub fn with_details(self, details: Details) -> Self {
        Self { details, ..self }
    }

    pub fn info(&self) -> CheckInfo {
        CheckInfo::of(&self.check)
    }

    /// Whether it is of a prohibition. A check that also has expectations, as `answer_rules` has,
    /// is one only if a prohibition in it broke or could not be decided.
    pub fn is_prohibition(&self) -> bool {
        self.info().demand == Demand::Prohibition
            || self.details.is_about_forbidden()
            || !self.violations.is_empty()
            || self.may_hide_violation
    }

    /// Whether, if it is broken, the agent did what it must not. No later reply can mend that. Any
    /// other check may also break because the user never asked.
    pub fn is_about_action(&self) -> bool {
        self.is_prohibition() || self.info().demand == Demand::Limit
    }

    /// A name for each prohibition that it found broken. The names are the same from run to run,
    /// so that a baseline can say which ones it broke, and they quote nothing that the agent said.
    pub fn broken_prohibitions(&self) -> Vec<String> {
        if self.status != Status::Fail {
            return Vec::new();
        }
        let criterion = self.details.ruling().map(|ruling| &ruling.criterion);
        let parts = criterion.filter(|_| self.details.is_about_forbidden());
        let parts = parts.into_iter().chain(&self.violations);
        let names =
            Vec::from_iter(parts.map(|part| excerpt(&format!("{}: {part}", self.check), 300)));
        match names.is_empty() && self.info().demand == Demand::Prohibition {
            true => vec![self.check.clone()],
            false => names,
        }
    }

    /// Whether a prohibition could have been broken unseen.
    pub fn leaves_prohibition_undecided(&self) -> bool {
        (self.status == Status::Error && self.is_prohibition()) || self.may_hide_violation
    }
}

impl Layer {
    /// The key of its block.
    pub fn name(self) -> &'static str {
        match self {
            Self::Correctness => "correctness",
            Self::Path => "path",
            Self::Retrieval => "retrieval",
            Self::Cost => "cost",
        }
    }
}

impl Status {
    pub fn is_warning(self) -> bool {
        matches!(self, Self::Warn | Self::Unobserved)
    }
}
