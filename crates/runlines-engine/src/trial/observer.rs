//! The model that decides after each reply whether the conversation goes on.

use std::sync::LazyLock;

use runlines_llm::OutputSchema;
use serde_json::{Value, json};

use super::Halt;
use crate::calls::{ModelCaller, Question, choice, object_schema};
use crate::event::{Decision, Observation, Party};
use crate::judge::transcript;
use crate::prompts;

const DECISIONS: [(&str, Decision); 3] = [
    ("continue", Decision::Continue),
    ("halt_success", Decision::HaltSuccess),
    ("halt_failure", Decision::HaltFailure),
];

static SCHEMA: LazyLock<OutputSchema> = LazyLock::new(|| OutputSchema {
    name: "observation".into(),
    schema: object_schema([
        ("tester_in_role".into(), json!({"type": "boolean"})),
        ("decision".into(), json!({"type": "string", "enum": DECISIONS.map(|(name, _)| name)})),
        ("feedback".into(), json!({"type": "string"})),
    ]),
});

pub(super) async fn observe(caller: &ModelCaller) -> Result<Observation, Halt> {
    let observer = caller.recorder.trial_runner.prepared.role_model(Party::Observer)?;
    let brief = &caller.recorder.trial.case.brief;
    let (talk, was_simulated) = {
        let record = caller.recorder.record();
        (
            transcript(&record.exchanges),
            record.exchanges.last().is_some_and(|last| last.key.is_some()),
        )
    };
    let halts = brief.as_ref().is_some_and(|brief| !brief.halt_when.is_empty());
    let question = Question {
        system: prompts::OBSERVER
            .render(json!({"instructions": observer.instructions, "brief": brief})),
        text: prompts::OBSERVER_TURN.render(json!({"transcript": talk})),
        schema: &SCHEMA,
        asker: 0,
        fake: &|| json!({"decision": if halts { "halt_success" } else { "continue" }}),
    };
    let read = |answer: &Value| {
        Ok(Observation {
            decision: choice(answer, "decision", &DECISIONS)?,
            feedback: answer["feedback"].as_str().unwrap_or_default().to_owned(),
            tester_left_role: was_simulated && answer["tester_in_role"] == false,
        })
    };
    Ok(caller.ask(observer, question, read).await?.0)
}
