//! What exists only for the users of PyHarness.

mod chat_json;
mod run_as_ask;

pub(super) use chat_json::print_chat_json;
pub(super) use run_as_ask::with_run_as_ask;
