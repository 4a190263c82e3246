use serde_json::Value;

use crate::Seen;

/// A string in the pieces that a stream sends.
pub(super) fn pieces(text: &Value) -> impl Iterator<Item = &str> {
    text.as_str().unwrap_or_default().split_inclusive([' ', ':'])
}

pub(super) fn arguments_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// Unique in a conversation, and the same whenever that conversation is replayed.
pub(super) fn call_id(seen: &Seen, position: usize) -> String {
    format!("call_{}_{position}", seen.messages().len())
}
