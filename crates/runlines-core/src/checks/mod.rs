//! Checks that code decides, and the questions that are left for a judge.
//!
//! Each check is a `Check` in a module of its own, and a key of one block. CONTRIBUTING.md has the
//! steps for adding one.

mod block;
mod compiled;
mod correctness;
mod cost;
mod definition;
mod details;
mod evidence;
mod finding;
mod info;
mod mock;
mod old_results;
mod path;
mod result;
mod retrieval;
mod rubric;
#[cfg(test)]
mod rule_tests;
mod spans;
mod spec;
mod statement;
#[cfg(test)]
mod tests;
mod tool_names;

pub use compiled::{AnswerSchema, Pattern};
pub use correctness::{AnswerRule, Correctness, Grounded, first_new_fact};
pub use cost::CostRules;
pub use details::{Details, Expectation, RubricScore, Ruling, Vote};
pub use evidence::{Evidence, TurnEvidence};
pub use info::{CheckInfo, Column, Demand, FailureKind, Reads};
pub use path::{
    ArgumentRule, MatchMode, OrderRule, PathRules, ToolArguments, WhichCall, sequence_similarity,
};
pub use result::{CheckResult, Layer, RULE_NAME_PREFIX, Status};
pub use retrieval::{ResultFormat, Retrieval};
pub use rubric::{JudgeQuestion, Rubric, RubricExample};
pub use spans::{SelectorKind, SpanAssert, SpanAssertion, SpanSelector, SpanTest};
pub use spec::Checks;
pub use statement::{JudgeStatement, Topic};
pub use tool_names::ToolNames;
