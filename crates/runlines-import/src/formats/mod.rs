//! Exports that contain one conversation a record. Each reader's error completes "…, but".

mod adk;
mod agentci;
mod atif;
pub(crate) mod chat;
mod claude;
mod inspect;
mod sharegpt;
pub(crate) mod tau2;

use serde_json::Value;

use crate::messages::Step;
use crate::{Conversation, ImportError, spans};

struct Format {
    name: &'static str,
    fits: fn(&Value) -> bool,
    read: fn(&Value) -> Result<Conversation, String>,
}

/// Several are message lists with more to them, so the first that fits is used.
#[rustfmt::skip]
const FORMATS: &[Format] = &[
    Format { name: "an ATIF trajectory", fits: atif::is_trajectory, read: atif::read },
    Format { name: "a tau2-bench simulation", fits: tau2::is_simulation, read: |it| chat::read(&tau2::as_log(it)) },
    Format { name: "an Inspect sample", fits: inspect::is_sample, read: |it| chat::read(&inspect::as_log(it)) },
    Format { name: "Claude Agent SDK messages", fits: claude::is_session, read: |it| chat::read(&claude::as_log(it)) },
    Format { name: "a message list", fits: chat::is_chat, read: chat::read },
    Format { name: "a ShareGPT conversation", fits: sharegpt::is_conversation, read: |it| chat::read(&sharegpt::as_log(it)) },
    Format { name: "an ADK session", fits: adk::is_session, read: |it| chat::read(&adk::session_as_log(it)) },
    Format { name: "an ADK eval case", fits: adk::is_eval_case, read: |it| chat::read(&adk::eval_case_as_log(it)) },
    Format { name: "an AgentCI trace", fits: agentci::is_trace, read: agentci::read },
];

/// Whether it is a conversation, or has spans.
pub(crate) fn is_known(record: &Value) -> bool {
    FORMATS.iter().any(|format| (format.fits)(record)) || spans::exported(record).is_some()
}

/// `record` is its number in the file.
pub(crate) fn read(value: &Value, record: usize) -> Result<Conversation, ImportError> {
    let format = FORMATS.iter().find(|format| (format.fits)(value));
    let Format { name, read, .. } = format.ok_or(ImportError::UnknownFormat { record })?;
    read(value).map_err(|problem| ImportError::Malformed { record, format: name, problem })
}

/// Refuses messages in which all that the agent did is of a kind that cannot be read.
fn conversation(steps: Vec<Step>, records_tools: bool) -> Result<Conversation, String> {
    let is_read = |step: &Step| step.calls().next().is_some() || step.words() != [None, None];
    let unread = steps.iter().find_map(|step| step.coverage.words.why_partial());
    if let Some(why) = unread.filter(|_| !steps.iter().any(is_read)) {
        return Err(format!("none of the agent's replies can be read: {why}"));
    }
    let mut conversation = Conversation::of_steps(steps, records_tools);
    if conversation.exchanges.is_empty() {
        conversation.error = Some("the agent never replied".into());
    }
    Ok(conversation)
}
