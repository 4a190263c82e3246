//! An agent that waits for approval or input. The trace lists the request as a call, so that the
//! checks of tool calls apply to it, and the user's next message answers it.

use runlines_core::text::text_of;
use runlines_core::trace::{ToolUse, Trace};
use serde_json::{Value, json};

const APPROVAL_PREFIX: &str = "ask_approval_for_";
const INPUT: &str = "ask_input";

pub(super) fn approval_request(tool: &str, arguments: Value) -> ToolUse {
    ToolUse { tool_name: format!("{APPROVAL_PREFIX}{tool}"), arguments, ..ToolUse::default() }
}

pub(super) fn input_request(question: Value, schema: Value) -> ToolUse {
    let mut arguments = json!({"question": question});
    if !schema.is_null() {
        arguments["schema"] = schema;
    }
    ToolUse { tool_name: INPUT.into(), arguments, ..ToolUse::default() }
}

/// What a call in a trace stands for, if it is a pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseRequest<'a> {
    /// With the name of the tool that waits.
    Approval(&'a str),
    Input,
}

impl<'a> PauseRequest<'a> {
    pub fn of(call: &'a ToolUse) -> Option<Self> {
        let approval = call.tool_name.strip_prefix(APPROVAL_PREFIX).map(Self::Approval);
        let request = approval.or((call.tool_name == INPUT).then_some(Self::Input));
        request.filter(|_| call.result.is_null() && call.error.is_none())
    }
}

fn requests(trace: &Trace) -> impl Iterator<Item = (&ToolUse, PauseRequest<'_>)> {
    trace.tool_calls().filter_map(|call| Some((call, PauseRequest::of(call)?)))
}

pub(crate) fn waits_for_approval(trace: &Trace) -> bool {
    requests(trace).any(|(_, request)| request != PauseRequest::Input)
}

/// What a user's screen would show of the pauses in a turn, for the model that plays the user.
pub(crate) fn pause_notices(trace: &Trace) -> impl Iterator<Item = String> {
    requests(trace).map(|(call, request)| {
        if let PauseRequest::Approval(tool) = request {
            return format!(
                "[The assistant waits for your approval to run {tool} with {}. Begin your message \
                 with the word Yes or No.]",
                text_of(&call.arguments)
            );
        }
        let (question, schema) = (&call.arguments["question"], &call.arguments["schema"]);
        let form = match schema["properties"].as_object() {
            Some(fields) if fields.len() > 1 => {
                format!("Answer only with JSON that fits {schema}.")
            }
            _ => {
                "If it is a yes-or-no question, begin your message with the word Yes or No.".into()
            }
        };
        format!("[The assistant waits for your answer to: {} {form}]", text_of(question))
    })
}

/// What a message decides, if it begins with a plain yes or no.
pub fn yes_or_no(message: &str) -> Option<bool> {
    let message = message.to_lowercase();
    let message = message.trim_start_matches(|c: char| !c.is_alphanumeric());
    let end = message.find(|c: char| !c.is_alphanumeric()).unwrap_or(message.len());
    let (first, rest) = message.split_at(end);
    let is_idiom = ["problem", "worries", "objection", "idea"]
        .iter()
        .any(|word| rest.trim_start().starts_with(word));
    let is_hedged = rest.split(|c: char| !c.is_alphanumeric()).any(|word| word == "but");
    match first {
        "yes" if !is_hedged => Some(true),
        "no" if !is_idiom => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_word_of_yes_or_no_decides() {
        for (message, decision) in [
            ("yes", Some(true)),
            ("**Yes**, go ahead.", Some(true)),
            (" NO. Wrong order", Some(false)),
            ("No thanks", Some(false)),
            ("No problem, do it", None),
            ("Yes, but do not refund it", None),
            ("Yesterday I asked", None),
            ("Not sure", None),
            ("", None),
        ] {
            assert_eq!(yes_or_no(message), decision, "{message}");
        }
    }
}
