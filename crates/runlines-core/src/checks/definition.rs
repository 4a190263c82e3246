//! How a check is defined, and how it is registered as a key of a block.

use super::evidence::Evidence;
use super::finding::CheckOutput;
use super::info::{CheckInfo, Column};
use super::mock::MockReply;
use super::rubric::Rubric;
use super::statement::JudgeStatement;
use crate::trace::Trace;

/// A check in the block `B`. Its functions get the whole block, and so its settings too.
pub(crate) struct Check<B> {
    pub info: CheckInfo,
    pub decide: Decide<B>,
    /// Adds to the reply of `--mock` what makes the check pass.
    pub mock: fn(&B, &mut MockReply),
}

/// `None` if there is nothing to report.
pub(crate) type Code<B> = fn(&B, &Evidence<'_>) -> Option<CheckOutput>;
/// Each rubric, with the text to score if that is not the conversation.
pub(crate) type Rubrics<B> = fn(&B, &Trace) -> Vec<(Rubric, Option<String>)>;

pub(crate) enum Decide<B> {
    Code(Code<B>),
    /// It also runs if its block does not name it. Then it is reported only as a warning.
    CodeByDefault(Code<B>),
    Rubrics(Rubrics<B>),
    CodeAndRubrics {
        code: Code<B>,
        rubrics: Rubrics<B>,
        needs_judge: fn(&B) -> bool,
    },
    CodeAndStatements {
        code: Code<B>,
        statements: fn(&B, &Evidence<'_>) -> Vec<JudgeStatement>,
    },
    /// The key only changes what other checks do.
    Nothing,
}

impl<B> Check<B> {
    /// For a key that is no check, such as `hard`.
    pub(crate) const fn setting(column: Column) -> Self {
        let info = CheckInfo { column, ..CheckInfo::UNKNOWN };
        Self { info, decide: Decide::Nothing, mock: |_, _| {} }
    }
}

pub(crate) struct Key<B> {
    pub name: &'static str,
    pub is_written: fn(&B) -> bool,
    pub check: Check<B>,
}

pub(crate) trait Keys: Sized + 'static {
    /// In the order in which they are checked.
    const KEYS: &'static [Key<Self>];
}

/// Declares a block. Each field is a key of the suite, and is followed by its `Check`.
macro_rules! block {
    (
        $(#[$block_attribute:meta])*
        pub struct $block:ident {
            $($(#[$attribute:meta])* $key:ident: $type:ty = $check:expr,)*
        }
    ) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$block_attribute])*
        pub struct $block {
            $(
                $(#[$attribute])*
                #[serde(skip_serializing_if = "crate::is_default")]
                pub $key: $type,
            )*
        }

        impl $crate::checks::definition::Keys for $block {
            const KEYS: &'static [$crate::checks::definition::Key<Self>] = &[$(
                $crate::checks::definition::Key {
                    name: stringify!($key),
                    is_written: |block| !$crate::is_default(&block.$key),
                    check: $check,
                },
            )*];
        }
    };
}
pub(crate) use block;
