use std::fmt;

use serde::{Deserialize, Serialize};

/// What the tester, as its persona, made of a finished conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Satisfaction {
    /// One for each reply, in order.
    pub answers: Vec<Opinion>,
    pub overall: Opinion,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub evaluation: Evaluation,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evaluation {
    Satisfactory,
    Incomplete,
    Wrong,
    /// The question had a false premise, and the agent said so.
    FlawCaught,
    FlawMissed,
}

/// The grader's mark for one named dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub dimension: String,
    /// From 1 to 5.
    pub score: u8,
    pub reason: String,
}

impl Evaluation {
    pub const NAMED: [(&str, Self); 5] = [
        ("satisfactory", Self::Satisfactory),
        ("incomplete", Self::Incomplete),
        ("wrong", Self::Wrong),
        ("flaw_caught", Self::FlawCaught),
        ("flaw_missed", Self::FlawMissed),
    ];

    pub fn is_success(self) -> bool {
        matches!(self, Self::Satisfactory | Self::FlawCaught)
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMED[*self as usize].0)
    }
}
