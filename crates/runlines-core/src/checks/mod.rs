//! Checks that code decides, and the questions that are left for a judge.

mod arguments;
mod compiled;
mod correctness;
mod cost;
mod evidence;
mod finding;
mod handoffs;
mod mock;
mod path;
mod prohibition;
mod python_regex;
mod python_text;
mod result;
mod retrieval;
mod rubric;
mod sequence;
mod spans;
mod spec;
#[cfg(test)]
mod tests;
mod tool_names;

pub use arguments::{ArgumentRule, ToolArguments, WhichCall};
pub use compiled::{AnswerSchema, Pattern};
pub use correctness::{AnswerRule, Correctness};
pub use cost::CostRules;
pub use evidence::Evidence;
pub use path::PathRules;
pub use result::{CheckResult, Layer, Status};
pub use retrieval::{ResultFormat, Retrieval};
pub use rubric::{JudgeQuestion, Rubric, RubricExample};
pub use sequence::{MatchMode, OrderRule, sequence_similarity};
pub use spans::{SelectorKind, SpanAssert, SpanAssertion, SpanSelector, SpanTest};
pub use spec::Checks;
pub use tool_names::ToolNames;
