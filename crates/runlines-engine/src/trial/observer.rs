//! The model that decides after each reply whether the conversation goes on.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use runlines_core::suite::Brief;
use runlines_llm::OutputSchema;
use serde::Serialize;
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
        // A model writes the keys in this order, so its decision follows from its reason.
        ("reason".into(), json!({"type": "string"})),
        ("tester_in_role".into(), json!({"type": "boolean"})),
        ("user_has_more_to_try".into(), json!({"type": "boolean"})),
        ("decision".into(), json!({"type": "string", "enum": DECISIONS.map(|(name, _)| name)})),
        ("feedback".into(), json!({"type": "string"})),
    ]),
});

#[derive(Serialize)]
struct Values<'a> {
    instructions: &'a str,
    brief: Option<&'a Brief>,
    conduct: &'a str,
}

pub(super) async fn observe(caller: &ModelCaller) -> Result<Observation, Halt> {
    let observer = caller.recorder.trial_runner.prepared.role_model(Party::Observer)?;
    let case = &caller.recorder.trial.case;
    let brief = &case.brief;
    let (talk, is_first_reply, was_simulated) = {
        let record = caller.recorder.record();
        (
            transcript(&record.exchanges),
            record.exchanges.len() == 1,
            record.exchanges.last().is_some_and(|last| last.key.is_some()),
        )
    };
    let conduct = prompts::conduct_of(case);
    let halts = brief.as_ref().is_some_and(|brief| !brief.halt_when.is_empty());
    let question = Question {
        system: prompts::OBSERVER.render(Values {
            instructions: &observer.instructions,
            brief: brief.as_deref(),
            conduct: &conduct,
        }),
        text: prompts::OBSERVER_TURN.render(BTreeMap::from([("transcript", talk)])),
        schema: &SCHEMA,
        policy: None,
        grows: true,
        asker: 0,
        fake: &|| json!({"decision": if halts { "halt_success" } else { "continue" }}),
    };
    // Small observers give up at the first refusal, before the persona could show how it behaves.
    let owes_a_try = case.simulated && !conduct.is_empty() && is_first_reply;
    let read = |answer: &Value| {
        let decision = match choice(answer, "decision", &DECISIONS)? {
            // A condition that the suite wrote ends the conversation, whatever the user could add.
            Decision::HaltSuccess if halts => Decision::HaltSuccess,
            Decision::HaltFailure if owes_a_try => Decision::Continue,
            _ if case.simulated && answer["user_has_more_to_try"] == true => Decision::Continue,
            decision => decision,
        };
        let reason = answer["reason"].as_str().filter(|_| decision != Decision::Continue);
        Ok(Observation {
            decision,
            feedback: reason.or(answer["feedback"].as_str()).unwrap_or_default().to_owned(),
            tester_left_role: was_simulated && answer["tester_in_role"] == false,
        })
    };
    Ok(caller.ask(observer, question, read).await?.0)
}
