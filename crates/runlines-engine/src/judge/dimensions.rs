//! One call in which the grader scores every named dimension of a case.

use runlines_llm::OutputSchema;
use serde_json::{Value, json};

use super::background::policy;
use super::rubric::{SCHEMA, score_in};
use super::transcript;
use crate::calls::{ModelCaller, Question, object_schema};
use crate::event::{Party, Score};
use crate::prompts;
use crate::trial::Halt;

pub(crate) async fn score_dimensions(caller: &ModelCaller) -> Result<Vec<Score>, Halt> {
    let grader = caller.recorder.trial_runner.prepared.role_model(Party::Grader)?;
    let dimensions = &caller.recorder.trial.case.dimensions;
    let keyed: Vec<_> = (1..).map(|number| format!("d{number}")).zip(dimensions).collect();
    let schema = object_schema(keyed.iter().map(|(key, _)| (key.clone(), SCHEMA.schema.clone())));
    let talk = transcript(&caller.recorder.record().exchanges);
    let fake = json!({"score": 5, "rationale": "A fake grader gives full marks."});
    let question = Question {
        system: prompts::DIMENSIONS.render(json!({"instructions": grader.instructions})),
        text: prompts::DIMENSIONS_TURN.render(json!({"transcript": talk, "dimensions": keyed})),
        schema: &OutputSchema { name: "dimensions".into(), schema },
        policy: policy(caller),
        grows: false,
        asker: 0,
        fake: &|| keyed.iter().map(|(key, _)| (key.clone(), fake.clone())).collect(),
    };
    let read = |answer: &Value| {
        let scores = keyed.iter().map(|(key, (name, _))| {
            Ok(Score {
                dimension: (*name).clone(),
                score: score_in(&answer[key]).map_err(|problem| format!("{key}: {problem}"))?,
                reason: answer[key]["rationale"].as_str().unwrap_or_default().trim().to_owned(),
            })
        });
        scores.collect()
    };
    Ok(caller.ask(grader, question, read).await?.0)
}
