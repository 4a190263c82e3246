//! A list of messages: bare, under `messages`, or under `traj` in a tau-bench result.

use runlines_core::text::excerpt;
use runlines_core::{Message, Role};
use serde_json::Value;

use crate::Conversation;
use crate::json::{count, first, items, some_text};
use crate::messages::{message, messages, parts};

const LISTS: &[&str] = &["messages", "traj", "contents"];

pub(crate) fn is_list(value: &Value) -> bool {
    // A `type` alone is not enough: spans have the types "agent" and "tool" too.
    let has_body = !first(&value[0], &["content", "kwargs", "data"]).is_null();
    value[0]["role"].is_string() || (has_body && one(&value[0]).is_some())
}

pub(crate) fn is_chat(record: &Value) -> bool {
    is_list(record) || first(record, LISTS).is_array()
}

pub(crate) fn read(record: &Value) -> Result<Conversation, String> {
    let list = if record.is_array() { record } else { first(record, LISTS) };
    let system = Message::new(Role::System, parts(&record["system"]));
    let mut all: Vec<_> =
        Some(system).filter(|system| !system.parts.is_empty()).into_iter().collect();
    for (number, value) in (1..).zip(items(list)) {
        all.push(one(value).ok_or_else(|| {
            let role = excerpt(&value["role"].to_string(), 40);
            format!("message {number} has the role {role}, not system, user, assistant or tool")
        })?);
    }
    all.extend(messages(&record["choices"][0]));
    let records_tools = !first(record, &["traj", "tools"]).is_null();
    let conversation = Conversation::of_messages(all, records_tools);
    // tau-bench gives a run that crashed a reward of 0, which is no verdict on the agent.
    let error = some_text(&record["info"]["error"])
        .or_else(|| conversation.exchanges.is_empty().then(|| "the agent never replied".into()));
    Ok(Conversation {
        case: some_text(first(record, &["case", "task_id"])),
        trial: count(&record["trial"]),
        goal: some_text(&record["info"]["task"]["instruction"]),
        verdict: verdict(&record["reward"])?.filter(|_| error.is_none()),
        error,
        ..conversation
    })
}

fn verdict(reward: &Value) -> Result<Option<bool>, String> {
    let Some(written) = some_text(reward) else { return Ok(None) };
    let number = written.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let passed = reward.as_bool().or(number.map(|number| number >= 1.0 - 1e-6));
    passed.map(Some).ok_or_else(|| format!("its reward {:?} is no number", excerpt(&written, 40)))
}

/// LangChain stores a message inside `kwargs` or `data`.
fn one(value: &Value) -> Option<Message> {
    message(first(value, &["kwargs", "data"])).or_else(|| message(value))
}
