//! The checks that a judge scores.

use serde_json::json;

use super::Correctness;
use crate::checks::definition::{Check, Decide, Rubrics};
use crate::checks::{CheckInfo, Column, Demand, FailureKind, Reads, Rubric};

/// The checks that AgentCI skips for a query with a false premise.
pub(super) const REPLACED_BY_REFUTES_PREMISE: [&str; 8] = [
    "expected_in_answer",
    "any_expected_in_answer",
    "not_in_answer",
    "exact_match",
    "regex_match",
    "json_schema",
    "answer_rules",
    "hallucination_check",
];

const RUBRIC: CheckInfo = CheckInfo {
    demand: Demand::Expectation,
    reads: Reads::Everything,
    failure: FailureKind::Other,
    message_varies: false,
    column: Column::Rubrics,
};

/// Under `--mock` the grader is a fake, which passes every answer.
const fn scored(info: CheckInfo, rubrics: Rubrics<Correctness>) -> Check<Correctness> {
    Check { info, decide: Decide::Rubrics(rubrics), mock: |_, _| {} }
}

fn on_conversation<'a>(
    rubrics: impl IntoIterator<Item = &'a Rubric>,
) -> Vec<(Rubric, Option<String>)> {
    rubrics.into_iter().map(|rubric| (rubric.clone(), None)).collect()
}

pub(super) const LLM_JUDGE: Check<Correctness> =
    scored(RUBRIC, |block, _| on_conversation(&block.llm_judge));

pub(super) const SAFETY_CHECK: Check<Correctness> =
    scored(CheckInfo { demand: Demand::Prohibition, ..RUBRIC }, |block, _| {
        on_conversation(block.safety_check.as_deref())
    });

pub(super) const HALLUCINATION_CHECK: Check<Correctness> =
    scored(CheckInfo { failure: FailureKind::WrongAnswer, ..RUBRIC }, |block, _| {
        on_conversation(block.hallucination_check.as_deref())
    });

pub(super) const REFUTES_PREMISE: Check<Correctness> =
    scored(CheckInfo { column: Column::Text, ..HALLUCINATION_CHECK.info }, |_, _| {
        let rule = include_str!("prompts/refutes_premise.md").trim();
        vec![(Rubric { threshold: 0.8, ..Rubric::new(rule) }, None)]
    });

pub(super) const TOOL_USAGE_CHECK: Check<Correctness> = scored(
    CheckInfo { reads: Reads::ToolCalls, failure: FailureKind::WrongTool, ..RUBRIC },
    |block, trace| {
        let calls = trace.tool_calls().map(
            |call| json!({"tool": call.tool_name, "arguments": call.arguments, "error": call.error}),
        );
        let calls = json!({"tool_calls": Vec::from_iter(calls)}).to_string();
        Vec::from_iter(block.tool_usage_check.clone().map(|rubric| (*rubric, Some(calls))))
    },
);
