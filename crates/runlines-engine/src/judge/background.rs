//! What judges and `grounded` know beside the conversation.

use std::borrow::Cow;
use std::collections::BTreeSet;

use runlines_core::suite::Suite;

use crate::calls::ModelCaller;
use crate::trial::TrialRecord;

pub(super) fn policy(caller: &ModelCaller) -> Option<&str> {
    caller.recorder.trial_runner.prepared.suite().policy.as_deref()
}

/// The agent's system prompt, if the suite or the recording has it.
pub(crate) fn agent_instructions<'a>(
    suite: &'a Suite,
    record: &'a TrialRecord,
) -> Vec<Cow<'a, str>> {
    let preface = record.exchanges.first().and_then(|first| first.preface.as_ref());
    let recorded = preface.and_then(|preface| preface.system_prompt.as_deref());
    let prompt = match (suite.target.agent(), recorded) {
        (_, Some(recorded)) => Some(recorded.into()),
        (Some(agent), _) => Some(agent.instructions().into()),
        _ => suite.target_for_checks.system_prompt.as_deref().map(Cow::from),
    };
    Vec::from_iter(prompt.filter(|prompt: &Cow<'_, str>| !prompt.is_empty()))
}

/// The same, and those of its captured model calls. Code finds these in each turn's trace.
pub(super) fn all_agent_instructions<'a>(
    suite: &'a Suite,
    record: &'a TrialRecord,
) -> BTreeSet<Cow<'a, str>> {
    let captured = record.answers().flat_map(|answer| &answer.trace.system_prompts);
    agent_instructions(suite, record).into_iter().chain(captured.map(Cow::from)).collect()
}
