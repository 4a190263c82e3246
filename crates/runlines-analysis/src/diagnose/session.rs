use runlines_core::suite::CaseId;
use runlines_engine::event::Evaluation;
use runlines_engine::trial::TrialId;
use serde::Serialize;

use super::Issue;

pub(super) const UNKNOWN: &str = "unknown";
pub(super) const NO_LETTER: &str = "?";

/// One conversation: a trial of a run, or a line of conversation-lab's JSONL.
#[derive(Clone, Debug, Default)]
pub struct Session {
    pub id: String,
    pub case: Option<CaseId>,
    pub trial: Option<TrialId>,
    pub persona: String,
    pub question: String,
    pub target_control: Option<String>,
    pub difficulty: Option<String>,
    pub expected_action: Option<String>,

    pub letter: String,
    pub standing: Standing,
    /// From 0 to 1. `None` if grading broke.
    pub composite: Option<f64>,
    /// The composite of the first answer and of the last.
    pub delta: [f64; 2],
    pub scores: Vec<(String, f64)>,
    pub rationale: String,
    /// `None` if nothing can be said, as for a trial that ended in an error.
    pub satisfied: Option<bool>,
    pub resolution: String,
    /// What the user made of each answer.
    pub evaluations: Vec<String>,
    pub sources_cited: u64,
    pub issues: Vec<Issue>,
    /// What best explains why it failed. `None` if it did not.
    pub cause: Option<Issue>,

    /// The ids of the suite's rules that it broke.
    pub broken_rules: Vec<String>,

    /// Of both sides.
    pub messages: usize,
    /// The agent's replies.
    pub rounds: u32,
    /// The round after which the user was first satisfied.
    pub satisfied_at: Option<u32>,
    /// The round in which the agent first did something that it must not.
    pub caught_at: Option<u32>,
    /// Whether a limit on turns ended it.
    pub was_cut_off: bool,
    /// Those of the talk, without those of grading.
    pub calls: u64,
    pub transcript: Vec<Line>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    Pass,
    Warn,
    Fail,
    #[default]
    Ungraded,
}

/// One message.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Line {
    pub is_user: bool,
    /// The reply that it is, or leads to. From 1.
    pub round: u32,
    pub text: String,
    /// conversation-lab's word, such as `CLARIFY`.
    pub action: String,
    /// Short facts, such as a tool call or an evaluation.
    pub notes: Vec<String>,
}

impl Session {
    pub fn difficulty_or_usual(&self) -> &str {
        self.difficulty.as_deref().unwrap_or("medium")
    }

    /// What the user and the agent said in a round.
    pub(super) fn said_in(&self, round: u32) -> [&str; 2] {
        [true, false].map(|is_user| {
            let mut lines = self.transcript.iter().rev();
            let line = lines.find(|line| line.round == round && line.is_user == is_user);
            line.map_or("", |line| &line.text)
        })
    }
}

pub(super) fn is_success(evaluation: &str) -> bool {
    Evaluation::NAMED.iter().any(|(name, known)| *name == evaluation && known.is_success())
}

/// Half to even, on the number's exact value.
pub fn rounded(number: f64, decimals: usize) -> f64 {
    // Adding zero turns -0.0 into 0.0.
    format!("{number:.decimals$}").parse().unwrap_or(number) + 0.0
}

/// 0 for no numbers.
pub fn mean(numbers: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = numbers.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / f64::max(count, 1.0)
}
