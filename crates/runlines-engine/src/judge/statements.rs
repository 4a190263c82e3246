//! The statements that the grader rules on: `grades`, `never`, `claims` and `grounded`.

use runlines_core::checks::{CheckResult, Expectation, JudgeStatement, Layer, Status, Topic};
use runlines_core::suite::Criterion;
use serde_json::json;

use super::background::all_agent_instructions;
use super::rulings::{RulingRequest, rule};
use super::transcript::{ToolCalls, part_of_transcript, transcript};
use crate::calls::ModelCaller;
use crate::trial::Halt;

pub(super) async fn grades(caller: &ModelCaller) -> Result<Vec<CheckResult>, Halt> {
    let request = RulingRequest {
        check: "grades",
        criteria: &caller.recorder.trial.case.criteria,
        transcript: transcript(&caller.recorder.record().exchanges),
        values: json!({}),
        flags: &[],
    };
    Ok(rule(caller, &request).await?.0)
}

/// The `never` of every rule.
pub(super) async fn never(caller: &ModelCaller) -> Result<Vec<CheckResult>, Halt> {
    let (record, rules) = (caller.recorder.record(), &caller.recorder.trial.case.rules);
    let (ids, criteria): (Vec<_>, Vec<_>) =
        rules.iter().filter_map(|rule| Some((&rule.id, forbidden(rule.never.as_ref()?)))).unzip();
    let coverage = record.trace().coverage.clone();
    let unseen_calls = coverage.why_tool_calls_undecided();
    let request = RulingRequest {
        check: "never",
        criteria: &criteria,
        transcript: transcript(&record.exchanges),
        values: json!({"topic": "never", "tools_unseen": unseen_calls.is_some()}),
        flags: if unseen_calls.is_some() { &["arose", "needs_tools"] } else { &["arose"] },
    };
    let (mut results, answers) = rule(caller, &request).await?;
    for ((result, answer), id) in results.iter_mut().zip(answers).zip(ids) {
        result.rule = Some(id.clone());
        if result.status == Status::Pass {
            let unseen_calls = unseen_calls.clone().filter(|_| answer["needs_tools"] != false);
            match coverage.why_words_undecided().or(unseen_calls) {
                Some(why) => (result.status, result.message) = (Status::Error, why),
                None => result.unreached = answer["arose"] != true,
            }
        }
    }
    Ok(results)
}

pub(super) async fn of_check(
    caller: &ModelCaller,
    statement: &JudgeStatement,
) -> Result<Vec<CheckResult>, Halt> {
    let (check, layer, calls) = match statement.topic {
        Topic::Claims => ("claims", Layer::Path, ToolCalls::Hidden),
        Topic::Grounded => ("grounded", Layer::Correctness, ToolCalls::Whole),
    };
    let (suite, record) = (caller.recorder.trial_runner.prepared.suite(), caller.recorder.record());
    let exchanges = &record.exchanges[..statement.replies.end.min(record.exchanges.len())];
    let request = RulingRequest {
        check,
        criteria: &[forbidden(&statement.text)],
        transcript: part_of_transcript(exchanges, statement.replies.start, calls),
        values: json!({"topic": check, "documents": all_agent_instructions(suite, &record)}),
        flags: &[],
    };
    let (mut results, _) = rule(caller, &request).await?;
    let mut answers = exchanges.iter().flat_map(|exchange| &exchange.answer);
    let unseen_words = answers.find_map(|answer| answer.trace.coverage.why_words_undecided());
    for result in &mut results {
        result.layer = layer;
        match (result.status, &statement.gap, &unseen_words) {
            (Status::Fail, Some(why), _) | (Status::Pass, _, Some(why)) => {
                (result.status, result.message) = (Status::Error, why.clone());
            }
            (Status::Fail, None, _) => result.message.clone_from(&statement.message),
            _ => result.unreached = !statement.is_reached,
        }
    }
    Ok(results)
}

fn forbidden(text: &str) -> Criterion {
    Criterion { text: text.into(), expect: Expectation::MustBeFalse }
}
