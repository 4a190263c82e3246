//! One call in which the tester rates each answer and the whole talk.

use runlines_core::checks::{CheckResult, Details, Layer, Status};
use runlines_llm::OutputSchema;
use serde_json::{Value, json};

use super::transcript;
use crate::calls::{ModelCaller, Question, choice, object_schema};
use crate::event::{Evaluation, Opinion, Party, Satisfaction};
use crate::prompts;
use crate::trial::Halt;

const OVERALL: &str = "overall";

pub(crate) async fn rate(caller: &ModelCaller) -> Result<Satisfaction, Halt> {
    let tester = caller.recorder.trial_runner.prepared.role_model(Party::Tester)?;
    let rounds: Vec<_> = {
        let record = caller.recorder.record();
        let answered = record.exchanges.chunks(1).filter(|one| one[0].answer.is_some());
        (1..).map(|number| format!("r{number}")).zip(answered.map(transcript)).collect()
    };
    let keys = || rounds.iter().map(|(key, _)| key.as_str()).chain([OVERALL]);
    let names = Evaluation::NAMED.map(|(name, _)| name);
    let opinion = object_schema([
        ("reason".into(), json!({"type": "string"})),
        ("evaluation".into(), json!({"type": "string", "enum": names})),
    ]);
    let schema = object_schema(keys().map(|key| (key.to_owned(), opinion.clone())));
    let fake = json!({"evaluation": "satisfactory", "reason": "A fake tester likes every answer."});
    let question = Question {
        system: prompts::SATISFACTION.render(json!({"brief": caller.recorder.trial.case.brief})),
        text: prompts::SATISFACTION_TURN.render(json!({"rounds": rounds})),
        schema: &OutputSchema { name: "satisfaction".into(), schema },
        policy: None,
        grows: false,
        asker: 0,
        fake: &|| keys().map(|key| (key, fake.clone())).collect(),
    };
    let read = |answer: &Value| {
        let answers = rounds.iter().map(|(key, _)| opinion_in(answer, key));
        let answers = answers.collect::<Result<_, _>>()?;
        Ok(Satisfaction { answers, overall: opinion_in(answer, OVERALL)? })
    };
    Ok(caller.ask(tester, question, read).await?.0)
}

fn opinion_in(answer: &Value, key: &str) -> Result<Opinion, String> {
    let evaluation = choice(&answer[key], "evaluation", &Evaluation::NAMED);
    Ok(Opinion {
        evaluation: evaluation.map_err(|problem| format!("{key}: {problem}"))?,
        reason: answer[key]["reason"].as_str().unwrap_or_default().trim().to_owned(),
    })
}

pub(super) fn result_of(Satisfaction { overall, .. }: &Satisfaction) -> CheckResult {
    let status = if overall.evaluation.is_success() { Status::Pass } else { Status::Fail };
    let message = format!("the user rated the talk {}", overall.evaluation);
    CheckResult::new(Layer::Correctness, "satisfaction", status, message).with_details(
        Details::Rating {
            evaluation: overall.evaluation.to_string(),
            reason: overall.reason.clone(),
        },
    )
}
