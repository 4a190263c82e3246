//! A rule scored from 1 to 5, by the grader or an ensemble. The threshold alone decides.

use std::sync::LazyLock;

use runlines_core::checks::{
    CheckResult, Details, JudgeQuestion, Layer, RubricScore, Status, Vote,
};
use runlines_core::text::excerpt;
use runlines_llm::OutputSchema;
use serde_json::{Value, json};

use super::background::policy;
use super::confirm::{MOST_RULINGS, Rulings};
use super::transcript::{add_line, transcript};
use crate::calls::{ModelCaller, Question, object_schema};
use crate::prompts;
use crate::trial::Halt;

pub(super) static SCHEMA: LazyLock<OutputSchema> = LazyLock::new(|| OutputSchema {
    name: "score".into(),
    schema: object_schema([
        ("rationale".into(), json!({"type": "string"})),
        ("score".into(), json!({"type": "integer", "enum": [1, 2, 3, 4, 5]})),
    ]),
});

pub(super) async fn score(
    caller: &ModelCaller,
    question: &JudgeQuestion,
    reply: Option<u32>,
    is_prohibition: bool,
) -> Result<CheckResult, Halt> {
    let first = ask(caller, question, reply, 0).await?;
    if first.status != Status::Fail || !is_prohibition {
        return Ok(first);
    }
    let mut rulings = Rulings::new(first);
    for round in 1..MOST_RULINGS {
        if rulings.needs_another() {
            rulings.add(ask(caller, question, reply, round).await?);
        }
    }
    Ok(rulings.result())
}

async fn ask(
    caller: &ModelCaller,
    question: &JudgeQuestion,
    reply: Option<u32>,
    round: u32,
) -> Result<CheckResult, Halt> {
    let (text, judges) =
        (shown(caller, question, reply), caller.recorder.trial_runner.prepared.rubric_judges()?);
    let mut votes = Vec::new();
    for (judge, asker) in judges.iter().zip(round * judges.len() as u32..) {
        let values = json!({"instructions": judge.instructions, "rubric": question.rubric});
        let asked = Question {
            system: prompts::RUBRIC.render(values),
            text: text.clone(),
            policy: policy(caller),
            grows: reply.is_some() && question.subject.is_none(),
            schema: &SCHEMA,
            asker,
            fake: &|| json!({"score": 5, "rationale": "A fake grader passes every answer."}),
        };
        votes.push(caller.ask(judge, asked, |answer| read_vote(&judge.model, answer)).await?.0);
    }
    Ok(CheckResult { reply, ..result_of(question, &votes) })
}

fn shown(caller: &ModelCaller, question: &JudgeQuestion, reply: Option<u32>) -> String {
    let record = caller.recorder.record();
    let until = reply.map_or(record.exchanges.len(), |reply| reply as usize);
    let mut talk = String::new();
    match &question.subject {
        Some(value) => add_line(&mut talk, "VALUE", value),
        None => talk = transcript(&record.exchanges[..until]),
    }
    let (is_value, last_only) = (question.subject.is_some(), reply.is_some());
    prompts::RUBRIC_TURN
        .render(json!({"transcript": talk, "is_value": is_value, "last_only": last_only}))
}

pub(super) fn score_in(answer: &Value) -> Result<u8, &'static str> {
    let given = &answer["score"];
    let number = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok());
    let score = (1..=5).find(|score| Some(f64::from(*score)) == number);
    score.ok_or("`score` must be 1, 2, 3, 4 or 5")
}

fn read_vote(model: &str, answer: &Value) -> Result<Vote, String> {
    Ok(Vote {
        model: model.into(),
        score: score_in(answer)?,
        rationale: answer["rationale"].as_str().unwrap_or_default().trim().to_owned(),
    })
}

/// The mean must reach the threshold, and so must half of the votes.
fn result_of(question: &JudgeQuestion, votes: &[Vote]) -> CheckResult {
    let needed = question.rubric.passing_score();
    let mean = votes.iter().map(|vote| f64::from(vote.score)).sum::<f64>() / votes.len() as f64;
    let passing = votes.iter().filter(|vote| vote.score >= needed).count();
    let passed = mean >= f64::from(needed) && passing * 2 >= votes.len();
    let lowest = votes.iter().min_by_key(|vote| vote.score);
    let details = Details::Score(Box::new(RubricScore {
        rule: question.rubric.rule.clone(),
        passed,
        score: mean,
        passing_score: needed,
        reason: lowest.map(|vote| vote.rationale.clone()).unwrap_or_default(),
        votes: if votes.len() > 1 { votes.to_vec() } else { Vec::new() },
        rulings: Vec::new(),
    }));
    let mut message = format!("scored {}, needs {needed}", (mean * 100.0).round() / 100.0);
    if votes.len() > 1 {
        message += &format!(" ({passing} of {} judges pass it)", votes.len());
    }
    message += &format!(": {}", excerpt(&question.rubric.rule, 160));
    let status = if passed { Status::Pass } else { Status::Fail };
    CheckResult::new(Layer::Correctness, question.check, status, message).with_details(details)
}
