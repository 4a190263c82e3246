use serde::{Deserialize, Serialize};

use super::CheckResult;
use crate::trace::{Recording, Trace};

/// The check blocks of a case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {}

/// What checks look at: one reply, or a whole conversation.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    /// The target's replies in order. The last is the answer.
    pub replies: &'a [&'a str],
    pub trace: &'a Trace,
    pub baseline: Option<&'a Trace>,
}

/// A rule that a judge scores from 1 to 5.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rubric {
    pub rule: String,
    pub threshold: f64,
    pub scale: Vec<String>,
    pub few_shot_examples: Vec<RubricExample>,
    /// The text of `context_file`: the only ground truth.
    pub context: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RubricExample {
    pub input: String,
    pub output: String,
    pub score: u8,
}

impl Rubric {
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
}

impl Checks {
    pub fn is_empty(&self) -> bool {
        true
    }

    /// Runs every check that code decides.
    pub fn evaluate(&self, _evidence: &Evidence<'_>) -> Vec<CheckResult> {
        Vec::new()
    }

    /// What is left for a judge, in the order to ask it.
    pub fn judge_questions(&self, _trace: &Trace) -> Vec<JudgeQuestion> {
        Vec::new()
    }

    /// Whether any check needs a judge.
    pub fn needs_judge(&self) -> bool {
        false
    }

    /// A reply made up from what the checks expect, for `--mock`. Without `with_terms` the answer
    /// leaves out the expected terms.
    pub fn mock_reply(&self, _query: &str, _with_terms: bool) -> Recording {
        Recording::default()
    }
}
