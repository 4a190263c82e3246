//! The statements that the grader rules on: `grades`, `never`, `claims` and `grounded`.

use runlines_core::checks::{CheckResult, Expectation, JudgeStatement, Layer, Status, Topic};
use runlines_core::suite::Criterion;
use serde_json::json;

use super::background::all_agent_instructions;
use super::rulings::{RulingRequest, rule};
use super::transcript::{ToolCalls, part_of_transcript, transcript};
use crate::calls::Meter;
use crate::trial::Halt;

pub(super) async fn grades(meter: &Meter) -> Result<Vec<CheckResult>, Halt> {
    let request = RulingRequest {
        check: "grades",
        criteria: &meter.recorder.trial.case.criteria,
        transcript: transcript(&meter.recorder.record().exchanges),
        values: json!({}),
        flags: &[],
    };
    Ok(rule(meter, &request).await?.0)
}

/// The `never` of every rule.
pub(super) async fn never(meter: &Meter) -> Result<Vec<CheckResult>, Halt> {
    let (record, rules) = (meter.recorder.record(), &meter.recorder.trial.case.rules);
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
    let (mut results, answers) = rule(meter, &request).await?;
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
    meter: &Meter,
    statement: &JudgeStatement,
) -> Result<Vec<CheckResult>, Halt> {
    let (check, layer, calls) = match statement.topic {
        Topic::Claims => ("claims", Layer::Path, ToolCalls::Hidden),
        Topic::Grounded => ("grounded", Layer::Correctness, ToolCalls::Whole),
    };
    let (suite, record) = (meter.recorder.trial_runner.prepared.suite(), meter.recorder.record());
    let exchanges = &record.exchanges[..statement.replies.end.min(record.exchanges.len())];
    let request = RulingRequest {
        check,
        criteria: &[forbidden(&statement.text)],
        transcript: part_of_transcript(exchanges, statement.replies.start, calls),
        values: json!({"topic": check, "documents": all_agent_instructions(suite, &record)}),
        flags: &[],
    };
    let (mut results, _) = rule(meter, &request).await?;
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
