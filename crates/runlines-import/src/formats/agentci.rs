use runlines_core::trace::Recording;
use runlines_core::{Message, Role};
use serde_json::Value;

use crate::json::some_text;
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
    let Recording { answer, trace } =
        Recording::from_agentci(stored).map_err(|error| format!("has an {error}"))?;
    let places = [
        &record["query"],
        &stored["query"],
        &stored["metadata"]["query"],
        &stored["spans"][0]["input_data"],
    ];
    let query = places.into_iter().find_map(some_text);
    let user = Message::new(Role::User, parts(&query.into()));
    Ok(Conversation {
        case: some_text(&stored["test_name"]),
        exchanges: vec![Exchange { user, reply: answer, trace }],
        ..Conversation::default()
    })
}
