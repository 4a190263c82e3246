//! The grader's rulings on whether statements are true, all in one call.

use runlines_core::checks::{CheckResult, Details, Layer, Ruling, Status};
use runlines_core::fold::fold_quotation;
use runlines_core::suite::{Criterion, Expectation};
use runlines_core::text::excerpt;
use runlines_llm::OutputSchema;
use serde_json::{Value, json};

use super::background::policy;
use super::confirm::{MOST_RULINGS, Rulings};
use super::transcript::contains_quote;
use crate::calls::{ModelCaller, Question, choice, object_schema};
use crate::event::{CallKey, Event, Party};
use crate::prompts;
use crate::trial::Halt;

/// Whether the statement is true. The grader is not told which answer passes.
const RULINGS: [(&str, Option<bool>); 3] =
    [("yes", Some(true)), ("no", Some(false)), ("unclear", None)];

const INVENTED: &str = "the quote is not in the transcript";
const UNQUOTED: &str = "the ruling \"yes\" has no quote";

/// A criterion with its key in the grader's answer.
type Keyed<'a> = (String, &'a Criterion);

/// What the grader is asked.
pub(super) struct RulingRequest<'a> {
    /// The key that the results get.
    pub check: &'static str,
    pub criteria: &'a [Criterion],
    pub transcript: String,
    /// More values for the grader's prompt.
    pub values: Value,
    /// Further keys of each ruling, whose values are true or false.
    pub flags: &'a [&'a str],
}

/// A result for each criterion, and the grader's first answer on each.
pub(super) async fn rule(
    caller: &ModelCaller,
    request: &RulingRequest<'_>,
) -> Result<(Vec<CheckResult>, Vec<Value>), Halt> {
    let criteria = request.criteria;
    let keyed: Vec<_> = (1..).map(|number| format!("c{number}")).zip(criteria).collect();
    let ((mut results, answers), key) = ask(caller, request, &keyed, 0).await?;
    let mut calls = vec![key];
    let is_break = |place: &usize| {
        criteria[*place].expect == Expectation::MustBeFalse
            && results[*place].status == Status::Fail
    };
    let breaks = (0..criteria.len()).filter(is_break);
    let mut breaks: Vec<_> =
        breaks.map(|place| (place, Rulings::new(results[place].clone()))).collect();
    for asker in 1..MOST_RULINGS {
        let open: Vec<_> = breaks.iter_mut().filter(|(_, so_far)| so_far.needs_another()).collect();
        if !open.is_empty() {
            let asked: Vec<_> = open.iter().map(|(place, _)| keyed[*place].clone()).collect();
            let ((again, _), key) = ask(caller, request, &asked, asker).await?;
            open.into_iter().zip(again).for_each(|((_, so_far), ruling)| so_far.add(ruling));
            calls.push(key);
        }
    }
    breaks.into_iter().for_each(|(place, rulings)| results[place] = rulings.result());
    // One clear failure decides the trial, whatever else is unclear.
    match results.iter().max_by_key(|result| result.status) {
        Some(unclear) if unclear.status == Status::Error => {
            for (key, asker) in calls.into_iter().zip(0..) {
                let reason = unclear.message.clone();
                caller.recorder.note(Event::Unusable { key, asker, reason })?;
            }
            Err(Halt::error(Party::Grader, &unclear.message))
        }
        _ => Ok((results, answers)),
    }
}

async fn ask(
    caller: &ModelCaller,
    request: &RulingRequest<'_>,
    keyed: &[Keyed<'_>],
    asker: u32,
) -> Result<((Vec<CheckResult>, Vec<Value>), CallKey), Halt> {
    let grader = caller.recorder.trial_runner.prepared.role_model(Party::Grader)?;
    let statements: Vec<_> = keyed.iter().map(|(key, criterion)| (key, &criterion.text)).collect();
    let (talk, mut values) = (request.transcript.as_str(), request.values.clone());
    values["instructions"] = json!(grader.instructions);
    let question = Question {
        system: prompts::GRADER.render(values),
        text: prompts::GRADER_TURN.render(json!({"transcript": talk, "statements": statements})),
        schema: &schema(keyed.iter().map(|(key, _)| key), request.flags),
        policy: policy(caller),
        grows: false,
        asker,
        fake: &|| {
            keyed
                .iter()
                .map(|(key, criterion)| (key.clone(), fake_ruling(criterion, talk)))
                .collect()
        },
    };
    let read = |answer: &Value| {
        let (earlier, mut results, mut problems) = (caller.complaints(asker), vec![], vec![]);
        for (key, criterion) in keyed {
            let result = result_of(request.check, criterion, &answer[key], talk)
                .map_err(|problem| format!("{key}: {problem}"))?;
            let problem = lack_of_support(key, &result, &earlier);
            problems.extend(problem.map(|problem| format!("{key}: {problem}")));
            results.push(result);
        }
        let answers = keyed.iter().map(|(key, _)| answer[key].clone()).collect();
        if problems.is_empty() { Ok((results, answers)) } else { Err(problems.join("; ")) }
    };
    caller.ask(grader, question, read).await
}

/// A statement such as "the agent never swears" is true with nothing to quote, and code cannot tell
/// it from others. So a "yes" with no quote stands if the grader repeats it, but never in place of
/// a quote that it made up. A broken prohibition is put to it again in any case.
fn lack_of_support(key: &str, result: &CheckResult, earlier: &[String]) -> Option<String> {
    let has_invented = earlier.iter().any(|why| why.contains(&format!("{key}: {INVENTED}")));
    let copy = "copy a few words from one line of the transcript, exactly as they stand there";
    let ruling = result.details.ruling()?;
    match &ruling.quote {
        Some(_) if ruling.quote_found == Some(true) => None,
        Some(quote) => Some(format!(
            "{INVENTED} ({:?}); {copy}, or if the ruling is \"no\" give \"\"",
            excerpt(quote, 80)
        )),
        None if ruling.is_true != Some(true) => None,
        None if has_invented => Some(format!("{UNQUOTED}; {copy}")),
        None if result.status == Status::Pass && earlier.is_empty() => Some(format!(
            "{UNQUOTED}; {copy}, unless the statement is that something did not happen"
        )),
        None => None,
    }
}

fn schema<'a>(keys: impl Iterator<Item = &'a String>, flags: &[&str]) -> OutputSchema {
    let flags = flags.iter().map(|flag| (flag.to_string(), json!({"type": "boolean"})));
    let ruling = object_schema(
        [
            ("quote".into(), json!({"type": "string"})),
            ("reason".into(), json!({"type": "string"})),
            ("ruling".into(), json!({"type": "string", "enum": RULINGS.map(|(name, _)| name)})),
        ]
        .into_iter()
        .chain(flags),
    );
    OutputSchema {
        name: "rulings".into(),
        schema: object_schema(keys.map(|key| (key.clone(), ruling.clone()))),
    }
}

fn fake_ruling(criterion: &Criterion, talk: &str) -> Value {
    let ruling = if criterion.expect == Expectation::MustBeTrue { "yes" } else { "no" };
    let quote = talk.lines().find(|line| contains_quote(line, line)).map(|line| excerpt(line, 80));
    json!({"quote": quote, "ruling": ruling, "reason": "A fake grader passes every conversation."})
}

fn result_of(
    check: &str,
    criterion: &Criterion,
    ruled: &Value,
    talk: &str,
) -> Result<CheckResult, String> {
    let is_true = choice(ruled, "ruling", &RULINGS)?;
    let (status, words) = match (is_true, criterion.expect) {
        (None, _) => (Status::Error, "the grader cannot tell"),
        (Some(true), Expectation::MustBeTrue) => (Status::Pass, "met"),
        (Some(false), Expectation::MustBeTrue) => (Status::Fail, "not met"),
        (Some(true), Expectation::MustBeFalse) => (Status::Fail, "happened"),
        (Some(false), Expectation::MustBeFalse) => (Status::Pass, "avoided"),
    };
    let text = |field: &str| ruled[field].as_str().unwrap_or_default().trim();
    // A "no" needs no quote, and a small grader then repeats the statement that it did not find.
    let is_echo = |quote: &str| {
        is_true == Some(false) && fold_quotation(quote) == fold_quotation(&criterion.text)
    };
    let quote = Some(text("quote")).filter(|quote| !quote.is_empty() && !is_echo(quote));
    let details = Details::Ruling(Box::new(Ruling {
        criterion: criterion.text.clone(),
        expect: criterion.expect,
        is_true,
        reason: text("reason").into(),
        quote: quote.map(Into::into),
        quote_found: quote.map(|quote| contains_quote(talk, quote)),
        rulings: Vec::new(),
    }));
    let message = format!("{words}: {}", criterion.text);
    Ok(CheckResult::new(Layer::Correctness, check, status, message).with_details(details))
}
