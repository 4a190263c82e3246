use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CheckResult, Correctness, CostRules, Evidence, JudgeQuestion, PathRules, Retrieval,
    SpanAssertion, mock, spans,
};
use crate::trace::{Recording, Trace};

/// The check blocks of a case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Checks {
    /// What the agent must say. A broken rule fails the trial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correctness: Option<Box<Correctness>>,
    /// Which tools the agent must call, and how.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Box<PathRules>>,
    /// What a search tool must bring back. A broken rule is a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retrieval: Option<Box<Retrieval>>,
    /// Budgets for tokens, calls, time and money.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Box<CostRules>>,
    /// Rules about the fields of the trace's spans. A broken rule fails the trial.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub span_assertions: Vec<SpanAssertion>,
}

impl Checks {
    /// Whether no block states a rule. An empty list or an implicit default is none.
    pub fn is_empty(&self) -> bool {
        !(self.correctness.as_ref().is_some_and(|block| block.has_rules())
            || self.path.as_ref().is_some_and(|block| block.has_rules())
            || self.retrieval.as_ref().is_some_and(|block| block.has_rules())
            || self.cost.as_ref().is_some_and(|block| block.has_rules())
            || !self.span_assertions.is_empty())
    }

    /// Runs every check that code decides.
    pub fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        let mut results = Vec::new();
        if let Some(correctness) = &self.correctness {
            results.extend(correctness.evaluate(evidence));
        }
        results.extend(spans::evaluate(&self.span_assertions, evidence.trace));
        if let Some(path) = &self.path {
            results.extend(path.evaluate(evidence));
        }
        if let Some(retrieval) = &self.retrieval {
            results.extend(retrieval.evaluate(evidence, self.correctness.as_deref()));
        }
        if let Some(cost) = &self.cost {
            results.extend(cost.evaluate(evidence));
        }
        results
    }

    /// What is left for a judge, in the order to ask it.
    pub fn judge_questions(&self, trace: &Trace) -> Vec<JudgeQuestion> {
        let on_answer = self.correctness.iter().flat_map(|block| block.judge_questions(trace));
        let on_spans = self.span_assertions.iter().flat_map(|rule| rule.judge_questions(trace));
        on_answer.chain(on_spans).collect()
    }

    /// Whether any check needs a judge.
    pub fn needs_judge(&self) -> bool {
        self.correctness.as_ref().is_some_and(|block| block.needs_judge())
            || self.span_assertions.iter().any(SpanAssertion::needs_judge)
    }

    /// A reply made up from what the checks expect, for `--mock`. Without `with_terms` the answer
    /// leaves out the expected terms.
    pub fn mock_reply(&self, query: &str, with_terms: bool) -> Recording {
        mock::reply(self, query, with_terms)
    }
}
