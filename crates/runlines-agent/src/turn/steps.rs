use runlines_core::{Message, Role, ToolCall, ToolResult};

use super::ToolError;

/// Where the results at the end of `messages` begin.
fn first_result(messages: &[Message]) -> usize {
    messages.iter().rposition(|message| message.role != Role::Tool).map_or(0, |index| index + 1)
}

/// Adds a message. Results stand in the order of their calls, whichever finished first.
pub fn add_step(messages: &mut Vec<Message>, step: Message) {
    messages.push(step);
    let first = first_result(messages);
    let (before, results) = messages.split_at_mut(first);
    let Some(caller) = before.last() else { return };
    results.sort_by_key(|message| {
        let id = message.tool_results().next().map(|result| &result.call_id);
        caller.tool_calls().position(|call| Some(&call.id) == id)
    });
}

/// The calls of the model's last message that have no result yet.
pub fn unanswered_calls(messages: &[Message]) -> Vec<ToolCall> {
    let (before, results) = messages.split_at(first_result(messages));
    let mut calls: Vec<_> = before.last().into_iter().flat_map(Message::tool_calls).collect();
    for result in results.iter().flat_map(Message::tool_results) {
        if let Some(index) = calls.iter().position(|call| call.id == result.call_id) {
            calls.remove(index);
        }
    }
    calls.into_iter().cloned().collect()
}

/// The message that answers `call`.
pub fn result_of(call: &ToolCall, output: Result<String, ToolError>) -> Message {
    Message::tool(ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        is_error: output.is_err(),
        content: output.unwrap_or_else(|error| error.0),
    })
}
