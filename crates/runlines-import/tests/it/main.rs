mod messages;
mod more_formats;
mod personal_data;
mod public_data;
mod refusals;
mod spans;

use runlines_core::trace::Trace;
use runlines_import::Conversation;
use serde_json::Value;

fn only(document: &Value) -> Conversation {
    let mut conversations = runlines_import::read(document.to_string()).expect("it is read");
    assert_eq!(conversations.len(), 1);
    conversations.remove(0)
}

fn lines(conversation: &Conversation) -> Vec<String> {
    let exchanges = conversation.exchanges.iter();
    exchanges
        .map(|exchange| format!("{} > {}", exchange.user.text(), exchange.reply.closing_text()))
        .collect()
}

fn calls(trace: &Trace) -> Vec<String> {
    let line = |call: &runlines_core::trace::ToolUse| match &call.error {
        Some(error) => format!("{} {} failed: {error}", call.tool_name, call.arguments),
        None => format!("{} {} {}", call.tool_name, call.arguments, call.result),
    };
    trace.tool_calls().map(line).collect()
}
