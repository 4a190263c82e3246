use std::borrow::Cow;
use std::io::{self, Write};

use jiff::Timestamp;
use runlines_core::text::{excerpt, text_of};
use runlines_engine::event::Party;
use runlines_engine::trial::{TrialId, TrialRecord};
use serde::Serialize;
use serde_json::{Value, json};

use crate::escape;

/// As much of a tool's result as a judge reads.
const RESULT_CHARS: usize = 4000;

/// One message. A turn is a message, and the opener is turn 1.
#[derive(Serialize)]
pub(crate) struct MessageRow<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) conversation_id: Option<TrialId>,
    pub(crate) turn: usize,
    pub(crate) agent: Party,
    pub(crate) content: Cow<'a, str>,
    #[serde(serialize_with = "in_microseconds")]
    pub(crate) ts: Timestamp,
}

/// Times are shown as precisely as the journal keeps them.
pub(super) fn time(at: Timestamp) -> String {
    format!("{at:.6}")
}

fn in_microseconds<S: serde::Serializer>(at: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time(*at))
}

pub(crate) fn message_rows(record: &TrialRecord) -> impl Iterator<Item = MessageRow<'_>> {
    record.messages().zip(1..).map(|((agent, message, ts), turn)| MessageRow {
        conversation_id: None,
        turn,
        agent,
        content: message.text(),
        ts,
    })
}

/// A heading for each turn, of as many `#` as `level`.
pub(crate) fn write_markdown_turns(
    out: &mut dyn Write,
    record: &TrialRecord,
    level: &str,
) -> io::Result<()> {
    for preface in record.exchanges.iter().flat_map(|exchange| &exchange.preface) {
        for (title, text) in
            [("System prompt", &preface.system_prompt), ("Greeting", &preface.greeting)]
        {
            text.iter().try_for_each(|text| {
                writeln!(out, "\n{level} {title}\n\n{}", escape::markdown(text))
            })?;
        }
    }
    let mut answers = record.answers();
    for row in message_rows(record) {
        writeln!(out, "\n{level} Turn {} - {}\n", row.turn, row.agent)?;
        let answer = if row.agent == Party::Target { answers.next() } else { None };
        for call in answer.into_iter().flat_map(|answer| answer.trace.tool_calls()) {
            let asked = format!("{}({})", call.tool_name, call.arguments);
            writeln!(out, "> Tool call: {}\n", escape::markdown_line(&asked))?;
            let (label, text) = match &call.error {
                Some(error) => ("Tool error", error.clone()),
                None if call.result.is_null() => continue,
                None => ("Tool result", text_of(&call.result)),
            };
            writeln!(out, "> {label}: {}\n", escape::markdown_line(&excerpt(&text, RESULT_CHARS)))?;
        }
        writeln!(out, "{}", escape::markdown(&row.content))?;
    }
    Ok(())
}

/// The rows of `events.jsonl`, in the order of time.
pub(super) fn event_rows(record: &TrialRecord) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut began = record.started_at;
    for MessageRow { turn, agent, ts, .. } in message_rows(record) {
        let row = |event, attempt: usize, at| json!({"event": event, "turn": turn, "agent": agent, "attempt": attempt, "ts": time(at)});
        let failed_attempts = record
            .failed_attempts
            .iter()
            .filter(|s| s.after_messages + 1 == turn && s.party == agent);
        let mut attempt = 0;
        for failed_attempt in failed_attempts {
            let mut failed = row("turn_error", attempt, failed_attempt.at);
            failed["error"] = failed_attempt.error.as_str().into();
            rows.extend([row("turn_start", attempt, began), failed]);
            (attempt, began) = (attempt + 1, failed_attempt.at);
        }
        // The opener is given, not made.
        if turn > 1 {
            rows.extend([row("turn_start", attempt, began), row("turn_success", attempt, ts)]);
        }
        began = ts;
        let observation = record.exchanges[(turn - 1) / 2].observation.as_ref();
        if let Some((seen, at)) = observation.filter(|_| agent == Party::Target) {
            began = *at;
            rows.push(json!({"event": "observer_decision", "turn": turn, "decision": seen.decision, "feedback": seen.feedback, "ts": time(*at)}));
        }
    }
    if let Some(error) = record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref()) {
        let (turn, attempt) = (record.message_count() + 1, last_attempt(record));
        rows.push(json!({"event": "turn_error", "turn": turn, "agent": error.from, "attempt": attempt, "error": error.message, "ts": time(record.updated_at)}));
    }
    rows
}

/// The retries of the step at which the trial stands.
pub(super) fn last_attempt(record: &TrialRecord) -> usize {
    record
        .failed_attempts
        .iter()
        .filter(|failed_attempt| failed_attempt.after_messages == record.message_count())
        .count()
}
