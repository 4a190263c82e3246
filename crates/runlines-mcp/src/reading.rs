//! A run and a trial, in sizes that suit a model's context.

use runlines_app::Failure;
use runlines_core::text::{excerpt, text_of};
use runlines_core::verdict::Exit;
use runlines_engine::trial::{Exchange, Trial, TrialRecord};
use runlines_report::words::{headline, near};
use runlines_report::{CaseReport, Finding, Report, error_groups};
use serde_json::{Value, json};

const CASES_PER_PAGE: usize = 10;
const MOST_FINDINGS: usize = 8;
const MOST_ERRORS: usize = 5;
const PAGE_BYTES: usize = 30_000;
const MESSAGE_CHARS: usize = 4000;
const TOOL_CHARS: usize = 500;
const MOST_TOOL_CALLS: usize = 40;

pub(crate) fn overview(report: &Report, offset: usize) -> Result<Value, Failure> {
    let labelled = |label| report.cases().filter(move |case| case.label() == label);
    let mut wrong = ["FAIL", "FLAKY", "WARN"].into_iter().flat_map(labelled).skip(offset);
    let failures = wrong.by_ref().take(CASES_PER_PAGE).map(|case| failure(&case));
    let failures = failures.collect::<Result<Value, _>>()?;
    let errors = error_groups(report)?.into_iter().take(MOST_ERRORS).map(|group| {
        json!({
            "source": group.error.from,
            "message": cut(&group.error.message, MESSAGE_CHARS),
            "trials": group.trials,
            "first_case": group.cases.first(),
        })
    });
    let since_last =
        report.since_last.iter().map(|since| format!("Since the last run: {}", since.describe()));
    let mut gate = anstream::StripStream::new(Vec::new());
    report.gate.iter().try_for_each(|compared| compared.write_console(&mut gate))?;
    let gate = String::from_utf8_lossy(&gate.into_inner()).into_owned();
    let gate = gate.lines().filter(|line| !line.is_empty()).map(String::from);
    Ok(json!({
        "run": near(&report.run.dir).to_string_lossy(),
        "status": match report.exit() {
            Exit::Passed => "holds",
            Exit::AgentFailed => "failed",
            _ => "incomplete",
        },
        "summary": headline(report).into_iter().chain(since_last).chain(gate).collect::<Value>(),
        "caveats": report.caveats(),
        "failures": failures,
        "next_offset": wrong.next().map(|_| offset + CASES_PER_PAGE),
        "errors": errors.collect::<Value>(),
    }))
}

fn failure(case: &CaseReport<'_>) -> Result<Value, Failure> {
    let (trial, record) = case.telling_trial()?.unzip();
    let tally = case.totals.tally;
    Ok(json!({
        "case": case.case.id,
        "status": case.label().to_lowercase(),
        "passes": tally.passes,
        "fails": tally.fails,
        "location": case.location().map(|(file, line)| format!("{}:{line}", near(&file).display())),
        "trial": trial.map(|trial| trial.id),
        "findings": record.as_ref().map(findings),
        "last_answer": record.map(|record| excerpt(&record.last_answer(), TOOL_CHARS)),
    }))
}

fn findings(record: &TrialRecord) -> Value {
    let all = Finding::all_in(record).into_iter().take(MOST_FINDINGS);
    all.map(|finding| finding.lines().collect::<Vec<_>>().join("; ")).collect()
}

pub(crate) fn transcript_page(trial: &Trial, record: &TrialRecord, offset: usize) -> Value {
    let (mut turns, mut bytes) = (Vec::new(), 0);
    let mut rest = record.exchanges.iter().skip(offset).map(turn).peekable();
    while let Some(turn) = rest.next_if(|_| bytes < PAGE_BYTES) {
        bytes += turn.to_string().len();
        turns.push(turn);
    }
    let verdict = record.verdict.as_ref();
    json!({
        "trial": trial.id,
        "case": trial.case.id,
        "outcome": verdict.map(|verdict| verdict.outcome),
        "error": verdict.and_then(|verdict| verdict.error.as_ref()).map(ToString::to_string),
        "findings": findings(record),
        "turns": turns,
        "next_offset": rest.next().map(|_| offset + turns.len()),
    })
}

fn turn(Exchange { user, answer, .. }: &Exchange) -> Value {
    let calls: Vec<_> = answer.iter().flat_map(|answer| answer.trace.tool_calls()).collect();
    let shown = calls.iter().take(MOST_TOOL_CALLS).map(|call| {
        json!({
            "tool": call.tool_name,
            "arguments": cut(&text_of(&call.arguments), TOOL_CHARS),
            "result": cut(&text_of(&call.result), TOOL_CHARS),
            "error": call.error.as_ref().map(|error| cut(error, TOOL_CHARS)),
        })
    });
    let more = Some(calls.len().saturating_sub(MOST_TOOL_CALLS)).filter(|more| *more > 0);
    json!({
        "user": cut(&user.text(), MESSAGE_CHARS),
        "tool_calls": shown.chain(more.map(|more| json!({"left_out": more}))).collect::<Value>(),
        "agent": answer.as_ref().map(|answer| cut(&answer.message.text(), MESSAGE_CHARS)),
    })
}

/// Unlike an excerpt it keeps the lines, which may be what a check is about.
fn cut(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}… [{} more bytes]", &text[..end], text.len() - end),
        None => text.into(),
    }
}
