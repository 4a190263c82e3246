use runlines_core::text::split_reasoning;
use runlines_core::trace::Recording;
use runlines_core::{Message, Role};
use serde_json::Value;

use crate::conversation::{SILENT, reply_of};
use crate::json::{first, items, some_text};
use crate::messages::parts;
use crate::{Conversation, Exchange};

/// A baseline wraps its trace.
fn trace(record: &Value) -> &Value {
    record.get("trace").unwrap_or(record)
}

pub(crate) fn is_trace(record: &Value) -> bool {
    trace(record)["spans"].is_array()
}

pub(crate) fn read(record: &Value) -> Result<Conversation, String> {
    let stored = trace(record);
    let Recording { mut answer, mut trace } =
        Recording::from_agentci(stored).map_err(|error| format!("has an {error}"))?;
    let places = [
        &record["query"],
        &stored["query"],
        &stored["metadata"]["query"],
        &stored["spans"][0]["input_data"],
    ];
    let query = places.into_iter().find_map(some_text);
    let user = Message::new(Role::User, parts(&query.into()));
    if answer.is_empty() {
        answer = split_reasoning(&last_words(stored).unwrap_or_default()).1.into_owned();
    }
    if answer.trim().is_empty() && trace.tool_calls().next().is_none() {
        trace.target_error.get_or_insert_with(|| SILENT.into());
    }
    let reply = reply_of(std::mem::take(&mut trace.other_text), answer);
    Ok(Conversation {
        case: some_text(&stored["test_name"]),
        exchanges: vec![Exchange { user, reply, trace }],
        ..Conversation::default()
    })
}

/// The answer of a trace whose last span, such as a guardrail's, does not have it.
fn last_words(trace: &Value) -> Option<String> {
    let spans = items(&trace["spans"]).iter().rev().filter(|span| span["kind"] != "tool_call");
    let outputs = spans.flat_map(|span| {
        let last_call = items(&span["llm_calls"]).last().map(|call| &call["output_text"]);
        [&span["output_data"]].into_iter().chain(last_call)
    });
    [first(trace, &["final_output", "answer", "output"])]
        .into_iter()
        .chain(outputs)
        .find_map(some_text)
}
