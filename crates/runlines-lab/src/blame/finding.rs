use runlines_core::Spend;
use runlines_core::stats::{FlipSource, Tally};
use runlines_core::suite::CaseId;
use serde::{Deserialize, Serialize};

use super::{Conduct, Repeats};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blame {
    /// Those that flip, in the suite's order.
    pub cases: Vec<CaseBlame>,
    /// Why the experiments ended early.
    pub stopped: Option<String>,
    /// What this invocation paid.
    pub spend: Spend,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CaseBlame {
    pub case: CaseId,
    /// `None` when the evidence does not tell.
    pub source: Option<FlipSource>,
    pub reason: String,
    /// The run's own trials.
    pub trials: Tally,
    pub errors: u32,
    /// The same conversations, judged again.
    pub judge: Repeats,
    /// The same user messages, answered again.
    pub agent: Repeats,
    /// Whole new conversations.
    pub user: Tally,
    /// What the tester did in the trials that its wording made fail.
    pub tester: Option<Conduct>,
    /// The user's messages in one of those trials.
    pub wording: Vec<String>,
}

impl CaseBlame {
    pub(super) fn conclude(&mut self, source: FlipSource, reason: impl Into<String>) {
        (self.source, self.reason) = (Some(source), reason.into());
    }

    pub(super) fn give_up(&mut self, why: impl std::fmt::Display) {
        (self.source, self.reason) = (None, format!("cannot tell: {why}"));
    }
}
