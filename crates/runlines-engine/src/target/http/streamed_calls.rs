//! The tool calls of a stream, whose arguments may come in pieces and whose results come later.

use runlines_core::suite::HttpTarget;
use runlines_core::text::text_of;
use serde_json::Value;

use super::stream_event::{ARGUMENTS, ERRORS, StreamEvent, TOOLS};
use crate::target::reply_json::{is_set, tool_use};

const ID_KEYS: [&str; 6] = ["tool_call_id", "toolCallId", "tool_use_id", "call_id", "callId", "id"];
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "args", "input"];
const PIECE_KEYS: [&str; 4] = ["delta", "inputTextDelta", "argsTextDelta", "partial_json"];
const RESULT_KEYS: [&str; 4] = ["result", "output", "response", "content"];
const RESULTS: &str = "result output response return";

/// Each as `{name, arguments, result}` or as OpenAI writes it.
#[derive(Default)]
pub(super) struct StreamedCalls(pub(super) Vec<Value>);

pub(super) fn id_of(call: &Value) -> Option<&Value> {
    first(call, &ID_KEYS).filter(|id| *id != "")
}

fn first<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null())
}

impl StreamedCalls {
    pub(super) fn add(&mut self, event: &StreamEvent, target: &HttpTarget) {
        let listed = event.calls(target);
        for piece in listed {
            if !self.extend(piece, event) {
                self.0.push(piece.clone());
            }
        }
        if listed.is_empty() && (event.is(TOOLS) || event.document["role"] == "tool") {
            let members = event.document.as_object().into_iter().flat_map(|m| m.values());
            let _ = [&event.document].into_iter().chain(members).any(|it| self.extend(it, event));
        }
    }

    /// Adds `piece` to the call that it continues, if there is one.
    fn extend(&mut self, piece: &Value, event: &StreamEvent) -> bool {
        let name = tool_use(piece).tool_name;
        let is_result = event.is(RESULTS) || event.is(ERRORS) || piece["role"] == "tool";
        let continues = |call: &&mut Value| {
            let is_open = call["result"].is_null() && call["error"].is_null();
            let is_named_alike = name.is_empty() || tool_use(call).tool_name == name;
            match (id_of(piece), piece["index"].is_u64()) {
                _ if !is_named_alike => false,
                (Some(id), _) => {
                    id_of(call) == Some(id) && (is_open || name.is_empty() || is_result)
                }
                (None, true) => name.is_empty() && call["index"] == piece["index"],
                (None, false) => is_result && is_open && !name.is_empty(),
            }
        };
        let Some(call) = self.0.iter_mut().rfind(continues).filter(|call| call.is_object()) else {
            return false;
        };
        let own = piece.get("function").unwrap_or(piece);
        let in_pieces = first(piece, &PIECE_KEYS).filter(|_| !is_result || event.is(ARGUMENTS));
        if let Some(more) = first(own, &ARGUMENT_KEYS).or(in_pieces) {
            add_arguments(call, more, name.is_empty() || event.is("delta chunk"));
        }
        let error = first(piece, &["error", "errorText"]).filter(|error| is_set(error));
        let result = first(piece, &RESULT_KEYS[..if is_result { 4 } else { 2 }]);
        match (error, result) {
            (Some(error), _) => call["error"] = error.clone(),
            (None, Some(result)) if piece["is_error"] == true || piece["isError"] == true => {
                call["error"] = text_of(result).into();
            }
            (None, Some(result)) => call["result"] = result.clone(),
            (None, None) => {}
        }
        true
    }
}

fn add_arguments(call: &mut Value, more: &Value, is_piece: bool) {
    let own = if call["function"].is_object() { &mut call["function"] } else { call };
    let key = ARGUMENT_KEYS.iter().find(|key| !own[key].is_null()).unwrap_or(&ARGUMENT_KEYS[0]);
    match (&mut own[key], more) {
        // An event that closes a call may repeat all of its arguments.
        (Value::String(so_far), Value::String(more))
            if so_far != more || serde_json::from_str::<Value>(more).is_err() =>
        {
            if !is_piece && more.starts_with(so_far.as_str()) {
                so_far.clear();
            }
            so_far.push_str(more);
        }
        (so_far, more) => *so_far = more.clone(),
    }
}
