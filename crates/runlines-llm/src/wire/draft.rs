//! A reply while it is being read, whatever its format.

use std::collections::BTreeMap;

use runlines_core::json::has_text;
use runlines_core::text::{excerpt, split_reasoning};
use runlines_core::{
    Coverage, HostedCall, Message, Part, Role, ToolCall, ToolResult, ToolSpec, Usage,
};
use serde_json::Value;

use super::json::members;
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
    /// The places in `calls` of those that are hosted, with their results.
    pub(super) hosted: BTreeMap<usize, Option<ToolResult>>,
    /// The first thing that could not be read.
    unread: Option<String>,
    failure: Option<String>,
    /// Content blocks or output items, by their index in a stream.
    pub(super) blocks: BTreeMap<u64, Value>,
    /// Whether the next text begins a new line.
    pub(super) breaks_line: bool,
    /// Items of a stream that were begun, by their index.
    pub(super) begun: BTreeMap<u64, Value>,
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
        self.cost_usd = counts.cost_usd().or(self.cost_usd);
    }

    /// Takes note of a part, item or event of a `kind` that is not known.
    pub(super) fn skip(&mut self, what: &str, kind: &str) {
        self.unread.get_or_insert_with(|| {
            format!("the {what} `{}` in a model's reply", excerpt(kind, 60))
        });
    }

    pub(super) fn add_hosted(&mut self, hosted: HostedCall) {
        self.hosted.insert(self.calls.len(), hosted.result);
        self.calls.push(hosted.call);
    }

    /// A stream may tell of the same call in several events.
    pub(super) fn add_hosted_once(&mut self, name: String, arguments: String) {
        let call = ToolCall { id: String::new(), name, arguments };
        if !self.calls.contains(&call) {
            self.add_hosted(HostedCall { call, result: None });
        }
    }

    /// Text before and after a tool is two pieces of speech, not one word.
    pub(super) fn add_speech(&mut self, text: &str) {
        if std::mem::take(&mut self.breaks_line) && !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text += text;
    }

    /// Takes note of a member of `object` that is not `known` and has text in it.
    pub(super) fn skip_other_keys(&mut self, what: &str, object: &Value, known: &[&str]) {
        let other = members(object).find(|(key, value)| !known.contains(key) && has_text(value));
        other.into_iter().for_each(|(key, _)| self.skip(what, key));
    }

    /// A stream is whole only if it gave its reason to stop.
    pub(super) fn require_end(&self) -> Result<(), Failure> {
        let stopped = || Failure::new(Cause::Unwell, "the stream stopped before the reply's end");
        self.stop_reason.as_ref().map(drop).ok_or_else(stopped)
    }

    pub(super) fn has_content(&self) -> bool {
        !(self.text.trim().is_empty() && self.calls.is_empty())
    }

    pub(super) fn finish(&mut self) -> Result<Finish, Failure> {
        let reason = self.stop_reason.take().unwrap_or_else(|| "stop".into());
        let finish = Finish::of_reason(&reason);
        if finish == Some(Finish::Broken) {
            return Err(Failure::new(Cause::Unwell, format!("the reply ended with `{reason}`")));
        }
        if !self.has_answer {
            return Err(Failure::malformed("it contains no message"));
        }
        if finish.is_none() {
            self.skip("finish reason", &reason);
        } else if self.calls.is_empty()
            && (reason.starts_with("tool_") || reason == "function_call")
        {
            self.skip("call behind the finish reason", &reason);
        }
        Ok(match finish.unwrap_or_default() {
            Finish::Stop if self.is_refusal => Finish::Refusal,
            finish => finish,
        })
    }

    /// The calls of a broken reply may lack arguments, so no loop must run them.
    pub(super) fn break_off(&mut self, failure: &Failure) -> Finish {
        for place in 0..self.calls.len() {
            self.hosted.entry(place).or_default();
        }
        self.failure = Some(format!("the reply broke off: {}", excerpt(&failure.what, 300)));
        Finish::Broken
    }

    /// `turn` makes the ids that a server left out unique in the conversation.
    pub(super) fn into_reply(mut self, finish: Finish, tools: &[ToolSpec], turn: usize) -> Reply {
        let mut coverage = self.failure.as_deref().map_or(Coverage::COMPLETE, Coverage::partial);
        self.unread.iter().for_each(|what| coverage.met_unknown(what));
        let (thought, text) = split_reasoning(&self.text);
        let reasoning = Some(self.reasoning + &thought).filter(|text| !text.is_empty());
        let mut parts: Vec<Part> = reasoning.map(Part::Reasoning).into_iter().collect();
        parts.extend(Some(text.into_owned()).filter(|text| !text.is_empty()).map(Part::Text));
        // Only a tool loop needs it, and a replay in another context can be refused.
        let is_in_loop = self.calls.len() > self.hosted.len();
        let echo = (is_in_loop && !self.echo.is_null()).then_some(self.echo);
        parts.extend(self.calls.into_iter().enumerate().map(|(position, call)| {
            let id = if call.id.is_empty() { format!("call_{turn}_{position}") } else { call.id };
            let call = ToolCall { id, name: original_name(call.name, tools), ..call };
            match self.hosted.remove(&position) {
                Some(result) => Part::HostedCall(HostedCall { call, result }.into()),
                None => Part::ToolCall(call),
            }
        }));
        let message = Message { role: Role::Assistant, parts, echo };
        let model = self.model.filter(|name| !name.is_empty());
        Reply { message, finish, usage: self.usage, cost_usd: self.cost_usd, model, coverage }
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
