//! A list of messages: bare, under `messages`, or under `traj` in a tau-bench result.

use runlines_core::text::excerpt;
use runlines_core::trace::ToolUse;
use runlines_core::{Message, Role, ToolCall};
use serde_json::{Value, json};

use crate::json::{count, first, has_text, items, some_text};
use crate::messages::{Step, error_in, listed_calls, message, messages, parts, unread};
use crate::tools::{Listed, tool_span};
use crate::{Conversation, usage};

const LISTS: &[&str] = &["messages", "traj", "contents"];
const SYSTEM_PROMPTS: &[&str] = &["system", "system_instruction", "systemInstruction"];
/// Where a log of requests has the reply to its messages.
const REPLIES: &[&str] = &["response", "completion", "output", "reply"];

pub(crate) fn is_message(value: &Value) -> bool {
    // A `type` alone is not enough: spans have the types "agent" and "tool" too.
    let has_body = !first(value, &["content", "kwargs", "data", "message"]).is_null();
    value["role"].is_string()
        || super::claude::is_entry(value)
        || (has_body && message(value).is_some())
}

pub(crate) fn is_list(value: &Value) -> bool {
    is_message(&value[0])
}

pub(crate) fn is_chat(record: &Value) -> bool {
    is_list(record) || first(record, LISTS).is_array()
}

pub(crate) fn read(record: &Value) -> Result<Conversation, String> {
    let list = if record.is_array() { record } else { first(record, LISTS) };
    let system = Message::new(Role::System, parts(first(record, SYSTEM_PROMPTS)));
    let mut steps = Vec::from_iter((!system.parts.is_empty()).then(|| system.into()));
    steps.extend(items(list).iter().map(one));
    let reply = reply(record, &steps);
    let has_own_reply = !reply.is_empty();
    steps.extend(reply);
    if let Some(last) = steps.iter_mut().rfind(|step| step.is_agents()) {
        // What a record with no response of its own has used is the whole conversation's.
        let ending = |key| (key, record[key].clone());
        let endings = ["finish_reason", "stop_reason"].map(ending);
        last.note_ending(&if has_own_reply { record.clone() } else { Value::from_iter(endings) });
        if has_text(&record["intermediate_steps"]) {
            last.coverage.tool_calls.and(&unread("the field", "intermediate_steps").tool_calls);
        }
    }
    let records_tools = !first(record, &["traj", "tools", "tool_calls", "tools_called"]).is_null();
    let mut conversation = super::conversation(steps, records_tools)?;
    join_listed_calls(&mut conversation, record);
    if !has_own_reply {
        conversation.count_totals(&usage::stated(record));
    }
    // tau-bench gives a run that crashed a reward of 0, which is no verdict on the agent.
    let error = error_in(&record["info"]).or(error_in(record)).or(conversation.error.take());
    Ok(Conversation {
        case: some_text(first(record, &["case", "task_id"])),
        trial: count(&record["trial"]),
        goal: some_text(&record["info"]["task"]["instruction"]),
        verdict: verdict(&record["reward"])?.filter(|_| error.is_none()),
        error,
        ..conversation
    })
}

fn one(value: &Value) -> Step {
    let inner = || message(first(value, &["message", "kwargs", "data"]));
    message(value)
        .or_else(|| inner().filter(|_| value["role"].is_null()))
        .unwrap_or_else(|| Step::unknown(value))
}

/// The response that a record has beside the messages of its request.
fn reply(record: &Value, sent: &[Step]) -> Vec<Step> {
    let choices = first(record, &["choices", "candidates"]);
    let response = choices.get(0).unwrap_or(first(record, REPLIES));
    let mut steps = messages(response, Some(Role::Assistant));
    if steps.is_empty() && choices.is_array() {
        steps = messages(&json!({"role": "assistant"}), None);
    }
    // Some logs repeat the last reply beside the list.
    let said = |steps: &[Step]| steps.last().filter(|last| last.is_agents()).map(Step::words);
    if choices.is_null() && said(sent).is_some() && said(sent) == said(&steps) {
        steps.clear();
    }
    steps
}

/// The calls that only the record's own list has count for the last turn.
fn join_listed_calls(conversation: &mut Conversation, record: &Value) {
    let own = listed_calls(record);
    let mut listed = Listed::default();
    let traces = conversation.exchanges.iter().filter(|_| !own.is_empty()).map(|turn| &turn.trace);
    for name in traces.flat_map(|trace| trace.tool_names()) {
        listed.add(&ToolCall { id: String::new(), name: name.into(), arguments: String::new() });
    }
    let Some(last) = conversation.exchanges.last_mut().map(|turn| &mut turn.trace) else { return };
    for (place, call) in listed.join(own.iter().map(|(call, _)| call)) {
        if call.name.is_empty() {
            last.coverage.tool_calls.and(&unread("a nameless call under", "tool_calls").tool_calls);
        }
        last.spans.push(tool_span(ToolUse::of(call, own[place].1.as_ref())));
    }
}

fn verdict(reward: &Value) -> Result<Option<bool>, String> {
    let Some(written) = some_text(reward) else { return Ok(None) };
    let number = written.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let passed = reward.as_bool().or(number.map(|number| number >= 1.0 - 1e-6));
    passed.map(Some).ok_or_else(|| format!("its reward {:?} is no number", excerpt(&written, 40)))
}
