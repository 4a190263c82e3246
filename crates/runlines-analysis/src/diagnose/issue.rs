/// A kind of failure. The first six are conversation-lab's, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    NoSources,
    NeedlessClarifying,
    GotWorse,
    WrongAnswer,
    /// Accompanies a wrong answer, and its detail names the kind of mistake.
    KindOfMistake,
    NotCovered,
    ForbiddenTool,
    WrongTool,
    Loop,
    OverBudget,
    FailedCheck,
    OutOfTurns,
    /// The cause when no other is known.
    Unsatisfied,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub class: Class,
    /// The same words for the same cause, in any conversation.
    pub detail: String,
    /// The round in which it went wrong, from 1.
    pub turn: Option<u32>,
}

impl Issue {
    pub(super) fn new(class: Class, detail: impl Into<String>, turn: Option<u32>) -> Self {
        Self { class, detail: detail.into(), turn }
    }

    /// Its name in JSON.
    pub fn key(&self) -> String {
        match self.class {
            Class::KindOfMistake => format!("{}:{}", self.class.key(), self.detail),
            class => class.key().into(),
        }
    }
}

impl Class {
    pub fn key(self) -> &'static str {
        self.names().0
    }

    pub fn title(self) -> &'static str {
        self.names().1
    }

    pub fn severity(self) -> &'static str {
        self.names().2
    }

    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::NoSources => ("zero_qra_citations", "no sources used", "critical"),
            Self::NeedlessClarifying => ("over_clarification", "needless clarifying", "high"),
            Self::GotWorse => ("self_grade_regression", "got worse along the way", "high"),
            Self::WrongAnswer => ("wrong_answer", "wrong answer", "medium"),
            Self::KindOfMistake => ("wrong_answer", "kind of mistake", "low"),
            Self::NotCovered => ("coverage_gap", "not covered", "medium"),
            Self::ForbiddenTool => ("forbidden_tool", "forbidden tool", "critical"),
            Self::WrongTool => ("wrong_tool", "wrong tool", "high"),
            Self::Loop => ("loop", "loop", "high"),
            Self::OverBudget => ("over_budget", "over budget", "medium"),
            Self::FailedCheck => ("failed_check", "failed check", "medium"),
            Self::OutOfTurns => ("out_of_turns", "ran out of turns", "low"),
            Self::Unsatisfied => ("unsatisfied", "not satisfied", "low"),
        }
    }

    /// Where to look first.
    pub fn fix(self) -> &'static str {
        match self {
            Self::NoSources => {
                "Check that the agent can reach its sources, and is told to use them."
            }
            Self::NeedlessClarifying => {
                "Have the agent answer when the question names its subject."
            }
            Self::GotWorse => {
                "Compare the good answer with the later one, and see what displaced it."
            }
            Self::WrongAnswer | Self::KindOfMistake => {
                "Compare the answer with its source: is the source wrong, or its use?"
            }
            Self::NotCovered => "Add what was asked to the agent's sources, or expect a refusal.",
            Self::ForbiddenTool => "Guard the tool in code, since a prompt can be talked round.",
            Self::WrongTool => "Say in each tool's description when to use it, and with what.",
            Self::Loop => "Have the tool say why it failed, and tell the agent when to give up.",
            Self::OverBudget => "Look for repeated calls and for long tool results.",
            Self::FailedCheck => "Decide whether the agent or the check is wrong.",
            Self::OutOfTurns => "See with `runlines optimize` whether more turns would help.",
            Self::Unsatisfied => "Start from the reasons that the user gave.",
        }
    }
}
