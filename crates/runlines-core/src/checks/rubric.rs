use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::suite::bounded;

/// A rule that a judge scores from 1 to 5.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rubric {
    /// What a good answer does.
    pub rule: String,
    /// From 0 to 1. The lowest passing score is five times this, rounded.
    #[serde(default = "usual_threshold", deserialize_with = "bounded::share")]
    pub threshold: f64,
    /// What the scores mean, such as "1: makes facts up".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scale: Vec<String>,
    /// Answers that are already scored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub few_shot_examples: Vec<RubricExample>,
    /// The judge's only ground truth. `context_file` reads it from a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RubricExample {
    #[serde(default)]
    pub input: String,
    pub output: String,
    #[serde(deserialize_with = "bounded::score")]
    pub score: u8,
}

fn usual_threshold() -> f64 {
    0.5
}

impl Rubric {
    pub fn new(rule: impl Into<String>) -> Self {
        Self {
            rule: rule.into(),
            threshold: usual_threshold(),
            scale: Vec::new(),
            few_shot_examples: Vec::new(),
            context: None,
        }
    }

    /// The lowest score that passes.
    pub fn passing_score(&self) -> u8 {
        (5.0 * self.threshold + 0.5).floor().clamp(1.0, 5.0) as u8
    }
}

/// A check that only a judge can decide.
#[derive(Clone, Debug, PartialEq)]
pub struct JudgeQuestion {
    /// The suite's key, such as `safety_check`.
    pub check: &'static str,
    pub rubric: Rubric,
    /// The text to score in place of the answer, as for a span's field.
    pub subject: Option<String>,
    pub is_prohibition: bool,
}
