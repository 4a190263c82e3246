//! What the rest of runlines needs to know about a check. Nothing here has a default, so a new
//! check must state it all.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckInfo {
    pub demand: Demand,
    pub reads: Reads,
    /// The class under which `diagnose` puts a failure.
    pub failure: FailureKind,
    /// Whether its message contains a measured value or a program's output. `diagnose` then groups
    /// failures by the check, and not by the message.
    pub message_varies: bool,
    pub column: Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// Something must happen. A case fails when most of its trials miss it.
    Expectation,
    /// An expectation that the agent breaks by doing too much, and cannot mend later.
    Limit,
    /// Something must never happen. One trial that breaks it fails its case.
    Prohibition,
    /// Its entries can be expectations or prohibitions. It lists the broken prohibitions in
    /// `violations`, and sets `may_hide_violation` if it could not decide one.
    Mixed,
    /// The user's own code: an expectation in a case, and a prohibition in a rule.
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// The last reply.
    Answer,
    EveryReply,
    /// Their names and arguments.
    ToolCalls,
    Usage,
    /// The golden trace, which is of the whole conversation, so `shrink` cannot follow the check.
    GoldenTrace,
    /// More than one of the others, or tool results.
    Everything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    WrongAnswer,
    NotCovered,
    ForbiddenTool,
    WrongTool,
    Loop,
    OverBudget,
    Unsatisfied,
    Other,
}

/// How a table's cell gives its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// A column of this name is data, and no check.
    None,
    /// One value.
    Text,
    /// A list, whose items may contain commas.
    Terms,
    /// A list of names, which commas separate too.
    Names,
    /// One rubric, or a JSON list of them.
    Rubrics,
    Json,
}

impl CheckInfo {
    /// For a result that is of no known check, such as the reward of an imported conversation.
    pub(crate) const UNKNOWN: Self = Self {
        demand: Demand::Expectation,
        reads: Reads::Everything,
        failure: FailureKind::Other,
        message_varies: false,
        column: Column::None,
    };

    const CUSTOM: Self = Self { demand: Demand::Custom, message_varies: true, ..Self::UNKNOWN };
}

/// The checks that the engine decides, which are in no block.
pub(crate) const OUTSIDE_BLOCKS: [(&str, CheckInfo); 6] = [
    ("grades", CheckInfo { demand: Demand::Mixed, ..CheckInfo::UNKNOWN }),
    ("satisfaction", CheckInfo { failure: FailureKind::Unsatisfied, ..CheckInfo::UNKNOWN }),
    ("never", CheckInfo { demand: Demand::Prohibition, ..CheckInfo::UNKNOWN }),
    ("verify", CheckInfo::CUSTOM),
    ("check", CheckInfo::CUSTOM),
    (
        "max_steps",
        CheckInfo {
            demand: Demand::Limit,
            reads: Reads::ToolCalls,
            failure: FailureKind::Loop,
            message_varies: true,
            column: Column::None,
        },
    ),
];
