//! A reply while it is being read, whatever its format.

use std::collections::BTreeMap;

use runlines_core::text::split_reasoning;
use runlines_core::{Message, Part, Role, ToolCall, ToolSpec, Usage};
use serde_json::Value;

use super::names::original_name;
use super::usage::Counts;
use crate::failure::{Cause, Failure};
use crate::{Finish, Reply};

#[derive(Default)]
pub(super) struct Draft {
    pub(super) text: String,
    pub(super) reasoning: String,
    pub(super) calls: Vec<ToolCall>,
    /// Where the call that a stream knows by an index is in `calls`.
    pub(super) call_at: BTreeMap<u64, usize>,
    /// Content blocks or output items, by their index in a stream.
    pub(super) blocks: BTreeMap<u64, Value>,
    pub(super) is_refusal: bool,
    pub(super) has_answer: bool,
    pub(super) stop_reason: Option<String>,
    pub(super) usage: Option<Usage>,
    pub(super) cost_usd: Option<f64>,
    pub(super) model: Option<String>,
    pub(super) echo: Value,
}

impl Draft {
    pub(super) fn count(
        &mut self,
        counts: Option<Counts>,
        read: impl Fn(&Counts) -> Option<Usage>,
    ) {
        let Some(counts) = counts else { return };
        self.usage = read(&counts).or(self.usage);
        self.cost_usd = counts.cost.as_ref().and_then(Value::as_f64).or(self.cost_usd);
    }

    /// `turn` makes the ids that a server left out unique in the conversation.
    pub(super) fn into_reply(self, tools: &[ToolSpec], turn: usize) -> Result<Reply, Failure> {
        let finish = match self.stop_reason.as_deref() {
            Some(
                reason @ ("error"
                | "failed"
                | "abort"
                | "aborted"
                | "cancelled"
                | "queued"
                | "in_progress"
                | "insufficient_system_resource"
                | "schema_enforcement_failed"),
            ) => {
                return Err(Failure::new(
                    Cause::Unwell,
                    format!("the reply ended with `{reason}`"),
                ));
            }
            _ if !self.has_answer => return Err(Failure::malformed("it holds no message")),
            _ if self.is_refusal => Finish::Refusal,
            Some("content_filter" | "refusal") => Finish::Refusal,
            Some(
                "length"
                | "max_tokens"
                | "max_output_tokens"
                | "incomplete"
                | "repetition"
                | "pause_turn"
                | "model_context_window_exceeded",
            ) => Finish::Length,
            _ => Finish::Stop,
        };
        let (thought, text) = split_reasoning(&self.text);
        let reasoning = Some(self.reasoning + &thought).filter(|text| !text.is_empty());
        let mut parts: Vec<Part> = reasoning.map(Part::Reasoning).into_iter().collect();
        parts.extend(Some(text.into_owned()).filter(|text| !text.is_empty()).map(Part::Text));
        // Only a tool loop needs it, and a replay in another context can be refused.
        let echo = (!self.calls.is_empty() && !self.echo.is_null()).then_some(self.echo);
        parts.extend(self.calls.into_iter().enumerate().map(|(position, call)| {
            let id = if call.id.is_empty() { format!("call_{turn}_{position}") } else { call.id };
            Part::ToolCall(ToolCall { id, name: original_name(call.name, tools), ..call })
        }));
        let message = Message { role: Role::Assistant, parts, echo };
        let model = self.model.filter(|name| !name.is_empty());
        Ok(Reply { message, finish, usage: self.usage, cost_usd: self.cost_usd, model })
    }
}

/// A string as it is, and other JSON as its text.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Adds a streamed piece to a member of an object.
pub(super) fn append(object: &mut Value, key: &str, piece: &str) {
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => object[key] = piece.into(),
    }
}

pub(super) fn tool_call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    ToolCall { id: text_of(id), name: text_of(name), arguments: text_of(arguments) }
}
