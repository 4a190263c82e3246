//! A stored chat with PyHarness's keys for a message.

use std::collections::HashMap;

use runlines_app::Failure;
use runlines_report::escape::write_json;
use runlines_tools::chats::ChatStore;
use serde_json::json;

use crate::cli::shared::write_to;

pub(crate) fn print_chat_json(store: &ChatStore, id: &str) -> Result<(), Failure> {
    let stored = store.messages(id)?;
    let (mut messages, mut tool_of) = (Vec::new(), HashMap::new());
    for message in &stored {
        tool_of.extend(message.tool_calls().map(|call| (&call.id, &call.name)));
        messages.extend(message.tool_results().map(|result| {
            let name = tool_of.get(&result.call_id);
            json!({"role": "tool", "content": result.content, "name": name, "tool_call_id": result.call_id})
        }));
        if message.tool_results().next().is_none() {
            let calls = message.tool_calls().map(|call| {
                let arguments = call.parsed_arguments().unwrap_or_else(|_| json!(call.arguments));
                json!({"id": call.id, "tool_name": call.name, "arguments": arguments})
            });
            let calls: Vec<_> = calls.collect();
            messages.push(
                json!({"role": message.role, "content": message.text(), "tool_calls": calls}),
            );
        }
    }
    let document = json!({"schema_version": 1, "chat_id": id, "messages": messages});
    Ok(write_to(None, |out| write_json(out, &document))?)
}
