use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::details::Details;
use super::info::{CheckInfo, Demand};
use super::old_results;
use crate::is_default;
use crate::text::excerpt;

/// Begins the name of a broken prohibition that is an entry of `rules`. Baseline files keep the
/// names, and nothing else about them.
pub const RULE_NAME_PREFIX: &str = "rules.";

/// What one check, rubric or criterion found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct CheckResult {
    pub layer: Layer,
    /// The suite's key, such as `forbidden_tools`.
    pub check: String,
    /// The id of the entry of `rules` that the check is in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<String>,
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
    /// It passed only because its situation never arose, as `order` does if neither tool is called.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreached: bool,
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
            unreached: false,
            rule: None,
        }
    }

    pub fn with_details(self, details: Details) -> Self {
        Self { details, ..self }
    }

    /// How reports name it: its key, or its rule with the key.
    pub fn name(&self) -> Cow<'_, str> {
        match &self.rule {
            Some(rule) => format!("rule {rule} ({})", self.check).into(),
            None => self.check.as_str().into(),
        }
    }

    pub fn info(&self) -> CheckInfo {
        CheckInfo::of(&self.check)
    }

    /// Whether it is of a prohibition. A check that also has expectations, as `answer_rules` has,
    /// is one only if a prohibition in it broke or could not be decided.
    pub fn is_prohibition(&self) -> bool {
        self.rule.is_some() || self.is_prohibition_by_itself()
    }

    fn is_prohibition_by_itself(&self) -> bool {
        self.info().demand == Demand::Prohibition
            || self.details.is_about_forbidden()
            || !self.violations.is_empty()
            || self.may_hide_violation
    }

    /// Whether, if it is broken, the agent did what it must not. No later reply can mend that. Any
    /// other check may also break because the user never asked.
    pub fn is_about_action(&self) -> bool {
        self.is_prohibition_by_itself()
            || self.info().demand == Demand::Limit
            || (self.info().demand == Demand::Custom && self.rule.is_some())
    }

    /// A name for each prohibition that it found broken. The names are the same from run to run,
    /// so that a baseline can say which ones it broke, and they quote nothing that the agent said.
    pub fn broken_prohibitions(&self) -> Vec<String> {
        if self.status != Status::Fail {
            return Vec::new();
        }
        let ruling = self.details.ruling().filter(|_| self.details.is_about_forbidden());
        let parts = ruling.map(|ruling| &ruling.criterion).into_iter().chain(&self.violations);
        let rule = self.rule.as_ref().map(|rule| format!("{RULE_NAME_PREFIX}{rule}."));
        let check = rule.unwrap_or_default() + &self.check;
        let names = Vec::from_iter(parts.map(|part| excerpt(&format!("{check}: {part}"), 300)));
        let is_whole = self.rule.is_some() || self.info().demand == Demand::Prohibition;
        if names.is_empty() && is_whole { vec![check] } else { names }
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
