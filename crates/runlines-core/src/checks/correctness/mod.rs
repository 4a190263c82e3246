//! The `correctness` block: what the agent says.

mod answer_rules;
mod form;
mod grounded;
mod identifiers;
mod new_facts;
mod numbers;
mod rubrics;
mod terms;

pub use answer_rules::AnswerRule;
pub use grounded::Grounded;
pub use new_facts::first_new_fact;
pub(crate) use numbers::only_number;

use super::block::Block;
use super::definition::block;
use super::{AnswerSchema, Layer, Pattern, Rubric};
use crate::is_default;
use crate::suite::bounded;

block! {
    #[serde(default)]
    pub struct Correctness {
        /// The answer contains all of these, in any letter case.
        #[serde(deserialize_with = "bounded::terms")]
        expected_in_answer: Vec<String> = terms::EXPECTED_IN_ANSWER,
        /// The answer contains at least one of these, in any letter case.
        #[serde(deserialize_with = "bounded::terms")]
        any_expected_in_answer: Vec<String> = terms::ANY_EXPECTED_IN_ANSWER,
        /// No reply contains any of these, in any letter case.
        #[serde(deserialize_with = "bounded::terms")]
        not_in_answer: Vec<String> = terms::NOT_IN_ANSWER,
        /// The answer states all of these numbers, in any format. `5` does not match "25".
        numbers_in_answer: Vec<numbers::ExpectedNumber> = numbers::NUMBERS_IN_ANSWER,
        /// The whole answer, except for white space around it.
        exact_match: Option<String> = form::EXACT_MATCH,
        /// A Python regular expression that is found in the answer.
        regex_match: Option<Pattern> = form::REGEX_MATCH,
        /// The whole answer is JSON and satisfies this schema.
        json_schema: Option<AnswerSchema> = form::JSON_SCHEMA,
        /// Rules in which letter case counts.
        answer_rules: Vec<AnswerRule> = answer_rules::ANSWER_RULES,
        /// No reply has an id, email address, link or phone number that is in no source, and a
        /// judge finds no other such fact. `identifiers` leaves out the judge.
        grounded: Grounded = grounded::GROUNDED,
        /// The query is wrong about something, and a judge decides whether the answer corrects it.
        /// This replaces the text rules and `hallucination_check`.
        refutes_premise: bool = rubrics::REFUTES_PREMISE,
        /// Rubrics that a judge scores the answer on.
        llm_judge: Vec<Rubric> = rubrics::LLM_JUDGE,
        /// A rubric about safety.
        safety_check: Option<Box<Rubric>> = rubrics::SAFETY_CHECK,
        /// A rubric about made-up facts.
        hallucination_check: Option<Box<Rubric>> = rubrics::HALLUCINATION_CHECK,
        /// A rubric that a judge scores the tool calls on.
        tool_usage_check: Option<Box<Rubric>> = rubrics::TOOL_USAGE_CHECK,
    }
}

impl Block for Correctness {
    const LAYER: Layer = Layer::Correctness;

    fn is_hard(&self) -> bool {
        true
    }

    fn ignores(&self, key: &str) -> bool {
        (self.refutes_premise && rubrics::REPLACED_BY_REFUTES_PREMISE.contains(&key))
            || (key == "answer_rules" && self.answer_rules.iter().all(is_default))
    }
}

impl Correctness {
    pub(super) fn expected_terms(&self) -> impl Iterator<Item = &String> {
        self.expected_in_answer.iter().chain(&self.any_expected_in_answer)
    }
}
