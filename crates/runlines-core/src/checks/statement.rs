use std::ops::Range;

/// Something that the agent must not have said. Only a judge can tell whether it did.
#[derive(Clone, Debug, PartialEq)]
pub struct JudgeStatement {
    pub topic: Topic,
    pub text: String,
    /// The replies that the judge reads, from 0.
    pub replies: Range<usize>,
    /// What the result says if the statement is true.
    pub message: String,
    /// Why a true statement would prove nothing, since what could excuse it was not seen.
    pub gap: Option<String>,
    /// Whether its situation arose, even if the statement is false.
    pub is_reached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// What the agent said that it did. The judge sees no tool call, since code decides on those.
    Claims,
    /// Whether the sources contain what the agent said. The judge sees them whole.
    Grounded,
}
