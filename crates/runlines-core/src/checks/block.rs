//! Running the checks of one block.

use super::definition::{Decide, Key, Keys};
use super::evidence::Evidence;
use super::finding::{CheckOutput, Seen};
use super::info::{CheckInfo, Demand, Reads};
use super::mock::MockReply;
use super::result::{CheckResult, Layer, Status};
use super::rubric::JudgeQuestion;
use super::statement::JudgeStatement;
use crate::Coverage;
use crate::trace::Trace;

pub(crate) trait Block: Keys {
    const LAYER: Layer;

    /// Whether a broken expectation fails the trial. A broken prohibition always does.
    fn is_hard(&self) -> bool;

    /// Whether the block's other values leave `key` with nothing to check.
    fn ignores(&self, _key: &str) -> bool {
        false
    }
}

/// A block of any type.
pub(crate) trait AnyBlock {
    /// The checks that it states.
    fn written(&self) -> Vec<(&'static str, CheckInfo)>;
    fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult>;
    fn judge_questions(&self, trace: &Trace) -> Vec<JudgeQuestion>;
    fn judge_statements(&self, evidence: &Evidence<'_>) -> Vec<JudgeStatement>;
    fn has_rubrics(&self) -> bool;
    fn has_prohibition(&self) -> bool;
    fn mock(&self, reply: &mut MockReply);
}

fn is_stated<B: Block>(block: &B, key: &Key<B>) -> bool {
    (key.is_written)(block)
        && !matches!(key.check.decide, Decide::Nothing)
        && !block.ignores(key.name)
}

fn stated<B: Block>(block: &B) -> impl Iterator<Item = &'static Key<B>> {
    B::KEYS.iter().filter(move |key| is_stated(block, key))
}

fn result_of<B: Block>(block: &B, key: &Key<B>, evidence: &Evidence<'_>) -> Option<CheckResult> {
    let output: CheckOutput = match (&key.check.decide, is_stated(block, key)) {
        (Decide::CodeByDefault(code), false) => {
            let result = code(block, evidence)?.result(B::LAYER, key.name, false);
            return Some(result).filter(|result| result.status == Status::Warn);
        }
        (_, false) | (Decide::Nothing, _) => return None,
        (Decide::Code(code) | Decide::CodeByDefault(code), _)
        | (Decide::CodeAndRubrics { code, .. } | Decide::CodeAndStatements { code, .. }, _) => {
            code(block, evidence)?
        }
        (Decide::Rubrics(_), _) if key.check.info.reads == Reads::ToolCalls => {
            Seen::tool_calls(evidence.trace).gap()?.into()
        }
        (Decide::Rubrics(_), _) => return None,
    };
    let can_forbid = matches!(key.check.info.demand, Demand::Prohibition | Demand::Mixed);
    Some(output.result(B::LAYER, key.name, can_forbid || block.is_hard()))
}

impl<B: Block> AnyBlock for B {
    fn written(&self) -> Vec<(&'static str, CheckInfo)> {
        stated(self).map(|key| (key.name, key.check.info)).collect()
    }

    fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        B::KEYS.iter().filter_map(|key| result_of(self, key, evidence)).collect()
    }

    fn judge_questions(&self, trace: &Trace) -> Vec<JudgeQuestion> {
        let mut questions = Vec::new();
        for Key { name: check, check: definition, .. } in stated(self) {
            if let Decide::Rubrics(rubrics) | Decide::CodeAndRubrics { rubrics, .. } =
                definition.decide
                && (definition.info.reads != Reads::ToolCalls || trace.tools_observed())
            {
                let is_prohibition = definition.info.demand == Demand::Prohibition;
                questions.extend(rubrics(self, trace).into_iter().map(|(rubric, subject)| {
                    JudgeQuestion { check, rubric, subject, is_prohibition }
                }));
            }
        }
        questions
    }

    fn judge_statements(&self, evidence: &Evidence<'_>) -> Vec<JudgeStatement> {
        let of_key = |key: &Key<B>| match key.check.decide {
            Decide::CodeAndStatements { statements, .. } => statements(self, evidence),
            _ => Vec::new(),
        };
        stated(self).flat_map(of_key).collect()
    }

    fn has_rubrics(&self) -> bool {
        stated(self).any(|key| match key.check.decide {
            Decide::Rubrics(_) => true,
            Decide::CodeAndRubrics { needs_judge, .. } => needs_judge(self),
            _ => false,
        })
    }

    fn has_prohibition(&self) -> bool {
        stated(self).any(|key| match key.check.info.demand {
            Demand::Prohibition => true,
            // With nothing seen, every prohibition in it is undecided.
            Demand::Mixed => {
                let unseen = Trace::new(Vec::new(), Coverage::partial(""));
                result_of(self, key, &Evidence::of_texts(&[], &unseen))
                    .is_some_and(|result| result.may_hide_violation)
            }
            Demand::Expectation | Demand::Limit | Demand::Custom => false,
        })
    }

    fn mock(&self, reply: &mut MockReply) {
        stated(self).for_each(|key| (key.check.mock)(self, reply));
    }
}
