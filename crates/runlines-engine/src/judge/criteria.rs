//! One call that rules on every criterion of a case.

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::suite::{Criterion, Expectation};
use runlines_llm::OutputSchema;
use serde_json::{Value, json};

use super::transcript::{contains_quote, transcript};
use crate::calls::{Meter, Question, choice, object_schema};
use crate::event::{Event, Party};
use crate::prompts;
use crate::trial::Halt;

/// Whether the statement is true. The grader is not told which answer passes.
const RULINGS: [(&str, Option<bool>); 3] =
    [("yes", Some(true)), ("no", Some(false)), ("unclear", None)];

pub(super) async fn rule(meter: &Meter) -> Result<Vec<CheckResult>, Halt> {
    let grader = meter.recorder.stage.cast.player(Party::Grader)?;
    let criteria = &meter.recorder.trial.case.criteria;
    let keyed: Vec<_> = (1..).map(|number| format!("c{number}")).zip(criteria).collect();
    let statements: Vec<_> = keyed.iter().map(|(key, criterion)| (key, &criterion.text)).collect();
    let talk = transcript(&meter.recorder.record().exchanges);
    let question = Question {
        system: prompts::GRADER.render(json!({"instructions": grader.instructions})),
        text: prompts::GRADER_TURN.render(json!({"transcript": talk, "statements": statements})),
        schema: &schema(keyed.iter().map(|(key, _)| key)),
        asker: 0,
        fake: &|| {
            keyed.iter().map(|(key, criterion)| (key.clone(), fake_ruling(criterion))).collect()
        },
    };
    let read = |answer: &Value| {
        let results = keyed.iter().map(|(key, criterion)| {
            result_of(criterion, &answer[key], &talk).map_err(|problem| format!("{key}: {problem}"))
        });
        results.collect::<Result<Vec<_>, _>>()
    };
    let (results, key) = meter.ask(grader, question, read).await?;
    // One clear failure decides the trial, whatever else is unclear.
    match results.iter().max_by_key(|result| result.status) {
        Some(unclear) if unclear.status == Status::Error => {
            meter.recorder.note(Event::Unusable {
                key,
                asker: 0,
                reason: unclear.message.clone(),
            })?;
            Err(Halt::error(Party::Grader, &unclear.message))
        }
        _ => Ok(results),
    }
}

fn schema<'a>(keys: impl Iterator<Item = &'a String>) -> OutputSchema {
    let ruling = object_schema([
        ("quote".into(), json!({"type": "string"})),
        ("reason".into(), json!({"type": "string"})),
        ("ruling".into(), json!({"type": "string", "enum": RULINGS.map(|(name, _)| name)})),
    ]);
    OutputSchema {
        name: "rulings".into(),
        schema: object_schema(keys.map(|key| (key.clone(), ruling.clone()))),
    }
}

fn fake_ruling(criterion: &Criterion) -> Value {
    let ruling = if criterion.expect == Expectation::MustHold { "yes" } else { "no" };
    json!({"ruling": ruling, "reason": "A fake grader passes every conversation."})
}

fn result_of(criterion: &Criterion, ruled: &Value, talk: &str) -> Result<CheckResult, String> {
    let holds = choice(ruled, "ruling", &RULINGS)?;
    let (status, words) = match (holds, criterion.expect) {
        (None, _) => (Status::Error, "the grader cannot tell"),
        (Some(true), Expectation::MustHold) => (Status::Pass, "met"),
        (Some(false), Expectation::MustHold) => (Status::Fail, "not met"),
        (Some(true), Expectation::MustNotHold) => (Status::Fail, "happened"),
        (Some(false), Expectation::MustNotHold) => (Status::Pass, "avoided"),
    };
    let text = |field: &str| ruled[field].as_str().unwrap_or_default().trim();
    let quote = Some(text("quote")).filter(|quote| !quote.is_empty());
    let details = json!({
        "criterion": criterion.text,
        "expect": criterion.expect,
        "holds": holds,
        "reason": text("reason"),
        "quote": quote,
        "quote_found": quote.map(|quote| contains_quote(talk, quote)),
    });
    let message = format!("{words}: {}", criterion.text);
    Ok(CheckResult::new(Layer::Correctness, "grades", status, message).with_details(details))
}
