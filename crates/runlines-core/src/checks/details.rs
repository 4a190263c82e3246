//! What a check measured, or what a judge said.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::result::Status;

/// In JSON the kinds are told apart by their keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Details {
    #[default]
    None,
    Ruling(Box<Ruling>),
    Score(Box<RubricScore>),
    /// The tester's rating of the whole conversation.
    Rating {
        evaluation: String,
        reason: String,
    },
    /// What a search tool found, and whether the agent answered all the same.
    Search {
        empty: bool,
        violated: bool,
        refusal_detected: bool,
    },
    /// Values for users, such as a recall. Reports pass them on, and nothing decides by them.
    Measured(Value),
}

/// A judge's answer to whether a statement is true.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub criterion: String,
    pub expect: Expectation,
    /// `None` if the judge cannot tell.
    #[serde(rename = "holds")]
    pub is_true: Option<bool>,
    #[serde(default)]
    pub reason: String,
    pub quote: Option<String>,
    pub quote_found: Option<bool>,
    /// Each of the rulings, if it was asked again to confirm a break.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expectation {
    /// From `grades.pass`.
    #[serde(rename = "must_hold")]
    MustBeTrue,
    /// From `grades.fail`.
    #[serde(rename = "must_not_hold")]
    MustBeFalse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RubricScore {
    pub rule: String,
    pub passed: bool,
    /// The mean of the votes, from 1 to 5.
    pub score: f64,
    pub passing_score: u8,
    /// That of the lowest vote.
    #[serde(default)]
    pub reason: String,
    /// Empty without an ensemble.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub votes: Vec<Vote>,
    /// Each of the rulings, if it was asked again to confirm a break.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Status>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub model: String,
    pub score: u8,
    pub rationale: String,
}

impl Details {
    pub fn ruling(&self) -> Option<&Ruling> {
        if let Self::Ruling(ruling) = self { Some(ruling) } else { None }
    }

    pub fn score(&self) -> Option<&RubricScore> {
        if let Self::Score(score) = self { Some(score) } else { None }
    }

    /// The criterion or the rubric that a judge was asked about.
    pub fn question(&self) -> Option<&str> {
        let criterion = self.ruling().map(|ruling| ruling.criterion.as_str());
        criterion.or(self.score().map(|score| score.rule.as_str()))
    }

    /// Why a judge or the tester decided as it did.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ruling(ruling) => Some(&ruling.reason),
            Self::Score(score) => Some(&score.reason),
            Self::Rating { reason, .. } => Some(reason),
            Self::None | Self::Search { .. } | Self::Measured(_) => None,
        }
    }

    pub fn quote(&self) -> Option<&str> {
        self.ruling()?.quote.as_deref()
    }

    /// Whether a judge's quote is not in the transcript.
    pub fn is_misquoted(&self) -> bool {
        self.ruling().is_some_and(|ruling| ruling.quote_found == Some(false))
    }

    /// Whether it is a ruling on a statement that must be false.
    pub fn is_about_forbidden(&self) -> bool {
        self.ruling().is_some_and(|ruling| ruling.expect == Expectation::MustBeFalse)
    }
}
