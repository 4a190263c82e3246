use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::block::{AnyBlock, Block};
use super::info::OUTSIDE_BLOCKS;
use super::mock::MockReply;
use super::{
    CheckInfo, CheckResult, Correctness, CostRules, Evidence, JudgeQuestion, JudgeStatement, Layer,
    PathRules, Retrieval, SpanAssertion,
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

impl CheckInfo {
    /// Every key of every block.
    pub fn of_keys() -> impl Iterator<Item = (Layer, &'static str, Self)> {
        fn keys<B: Block>() -> impl Iterator<Item = (Layer, &'static str, CheckInfo)> {
            B::KEYS.iter().map(|key| (B::LAYER, key.name, key.check.info))
        }
        (keys::<Correctness>().chain(keys::<Vec<SpanAssertion>>()))
            .chain(keys::<PathRules>())
            .chain(keys::<Retrieval>())
            .chain(keys::<CostRules>())
    }

    /// Of the check with this key.
    pub fn of(check: &str) -> Self {
        let mut all = Self::of_keys().map(|(_, key, info)| (key, info)).chain(OUTSIDE_BLOCKS);
        all.find(|(key, _)| *key == check).map_or(Self::UNKNOWN, |(_, info)| info)
    }
}

impl Checks {
    fn blocks(&self) -> impl Iterator<Item = &dyn AnyBlock> {
        fn any(block: Option<&impl Block>) -> Option<&dyn AnyBlock> {
            block.map(|block| block as _)
        }
        let Self { correctness, path, retrieval, cost, span_assertions } = self;
        let blocks = [
            any(correctness.as_deref()),
            any(Some(span_assertions)),
            any(path.as_deref()),
            any(retrieval.as_deref()),
            any(cost.as_deref()),
        ];
        blocks.into_iter().flatten()
    }

    /// The checks that the blocks state. An empty list or an implicit default is none.
    pub fn written(&self) -> impl Iterator<Item = (&'static str, CheckInfo)> {
        self.blocks().flat_map(AnyBlock::written)
    }

    pub fn is_empty(&self) -> bool {
        self.written().next().is_none()
    }

    /// Runs every check that code decides.
    pub fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        let mut results = Vec::from_iter(self.blocks().flat_map(|block| block.evaluate(evidence)));
        if let Some((retrieval, correctness)) =
            self.retrieval.as_ref().zip(self.correctness.as_ref())
        {
            results.extend(retrieval.note_facts(correctness.expected_terms(), evidence.trace));
        }
        results
    }

    /// What is left for a judge, in the order to ask it.
    pub fn judge_questions(&self, trace: &Trace) -> Vec<JudgeQuestion> {
        self.blocks().flat_map(|block| block.judge_questions(trace)).collect()
    }

    /// The same, for what a judge rules true or false.
    pub fn judge_statements(&self, evidence: &Evidence<'_>) -> Vec<JudgeStatement> {
        self.blocks().flat_map(|block| block.judge_statements(evidence)).collect()
    }

    /// The most of those in any conversation, which is when no tool was called.
    pub fn most_statements(&self) -> usize {
        self.judge_statements(&Evidence::of_texts(&[], &Trace::observed(Vec::new()))).len()
    }

    pub fn has_statements(&self) -> bool {
        self.most_statements() > 0
    }

    pub fn has_rubrics(&self) -> bool {
        self.blocks().any(AnyBlock::has_rubrics)
    }

    pub fn needs_judge(&self) -> bool {
        self.has_rubrics() || self.has_statements()
    }

    pub fn has_prohibition(&self) -> bool {
        self.blocks().any(AnyBlock::has_prohibition)
    }

    /// A reply made up from what the checks expect, for `--mock`. Without `with_terms` the answer
    /// leaves out the expected terms.
    pub fn mock_reply(&self, query: &str, with_terms: bool) -> Recording {
        Self::mock_reply_to_all([self], query, with_terms)
    }

    pub(crate) fn mock_reply_to_all<'a>(
        all: impl IntoIterator<Item = &'a Self>,
        query: &str,
        with_terms: bool,
    ) -> Recording {
        let mut reply = MockReply::default();
        all.into_iter().flat_map(Self::blocks).for_each(|block| block.mock(&mut reply));
        reply.into_recording(query, with_terms)
    }
}
