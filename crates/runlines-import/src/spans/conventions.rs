//! What a span's attributes mean under OpenTelemetry GenAI, OpenInference, OpenLLMetry, Langfuse
//! and Google ADK.

use std::borrow::Cow;

use runlines_core::trace::{LlmCall, SpanKind, ToolUse};
use runlines_core::{Message, Role, ToolResult};
use serde_json::{Map, Value};

use super::RawSpan;
use crate::json::{count, first, items, some_text, text, unquoted};
use crate::messages::{message, messages, parts};

const KINDS: &[&str] = &[
    "gen_ai.operation.name",
    "openinference.span.kind",
    "langfuse.observation.type",
    "traceloop.span.kind",
    "llm.request.type",
];
const MODELS: &[&str] = &[
    "gen_ai.response.model",
    "gen_ai.request.model",
    "llm.model_name",
    "langfuse.observation.model.name",
];
/// Keys are flattened this deep at most, as in `0.message.tool_calls.0.tool_call.function.name`.
const FLATTENED_DEPTH: usize = 8;

/// Where the conventions put what goes into a span, or what comes out of it.
pub(super) struct Side {
    /// Lists of messages, whole or flattened into one attribute a field.
    messages: &'static [&'static str],
    of_tool: &'static [&'static str],
    values: &'static [&'static str],
}

pub(super) const INPUT: Side = Side {
    messages: &[
        "gen_ai.input.messages",
        "llm.input_messages",
        "gen_ai.prompt",
        "gcp.vertex.agent.llm_request",
    ],
    of_tool: &["gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args"],
    values: &["input.value", "langfuse.observation.input", "traceloop.entity.input"],
};

pub(super) const OUTPUT: Side = Side {
    messages: &[
        "gen_ai.output.messages",
        "llm.output_messages",
        "gen_ai.completion",
        "gcp.vertex.agent.llm_response",
    ],
    of_tool: &["gen_ai.tool.call.result", "gcp.vertex.agent.tool_response"],
    values: &["output.value", "langfuse.observation.output", "traceloop.entity.output"],
};

impl RawSpan {
    pub(super) fn kind(&self) -> SpanKind {
        if self.handed_to().is_some() {
            return SpanKind::Handoff;
        }
        match text(self.attribute(KINDS)).to_ascii_lowercase().as_str() {
            "chat" | "generate_content" | "text_completion" | "completion" | "llm"
            | "generation" => SpanKind::LlmCall,
            "execute_tool" | "tool" => SpanKind::ToolCall,
            "invoke_agent" | "invoke_workflow" | "agent" | "workflow" => SpanKind::Agent,
            "guardrail" => SpanKind::Guardrail,
            _ if self.attributes.contains_key("gen_ai.guardrail.name") => SpanKind::Guardrail,
            "" if !self.attribute(MODELS).is_null() => SpanKind::LlmCall,
            _ => SpanKind::Other,
        }
    }

    pub(super) fn handed_to(&self) -> Option<String> {
        let named = || self.name.strip_prefix("handoff to ").map(str::to_owned);
        some_text(self.attribute(&["gen_ai.handoff.to_agent"])).or_else(named)
    }

    pub(super) fn session(&self) -> Option<String> {
        some_text(self.attribute(&["gen_ai.conversation.id", "session.id", "langfuse.session.id"]))
    }

    pub(super) fn value(&self, side: &Side) -> Cow<'_, Value> {
        unquoted(self.attribute(side.values))
    }

    pub(super) fn messages(&self, side: &Side) -> Vec<Message> {
        let listed = side.messages.iter().map(|key| match self.attributes.get(*key) {
            Some(whole) => messages(&unquoted(whole)),
            None => messages(&self.unflattened(key)),
        });
        let found = listed.into_iter().find(|found| !found.is_empty());
        found.unwrap_or_else(|| messages(&self.value(side)))
    }

    pub(super) fn instructions(&self) -> Option<Message> {
        let parts = parts(&unquoted(self.attribute(&["gen_ai.system_instructions"])));
        (!parts.is_empty()).then(|| Message::new(Role::System, parts))
    }

    pub(super) fn model_call(&self) -> LlmCall {
        let details = unquoted(self.attribute(&["langfuse.observation.usage_details"]));
        let tokens = |new: &str, old: &str| {
            let usage = [new, old].map(|side| format!("gen_ai.usage.{side}_tokens"));
            let listed = self.attribute(&[&usage[0], &usage[1], &format!("llm.token_count.{old}")]);
            let detailed =
                first(&details, &[new, &format!("{old}_tokens"), &format!("{new}_tokens")]);
            count(listed).or(count(detailed))
        };
        LlmCall {
            model: text(self.attribute(MODELS)),
            tokens_in: tokens("input", "prompt"),
            tokens_out: tokens("output", "completion"),
            cost_usd: self.attribute(&["llm.cost.total", "gen_ai.usage.cost"]).as_f64(),
            duration_ms: self.duration_ms(),
        }
    }

    pub(super) fn tool_call_id(&self) -> String {
        text(self.attribute(&["gen_ai.tool.call.id", "tool.id", "tool_call.id"]))
    }

    pub(super) fn tool_name(&self) -> String {
        let name = self.attribute(&["gen_ai.tool.name", "tool.name", "traceloop.entity.name"]);
        some_text(name).unwrap_or_else(|| self.name.trim_start_matches("execute_tool ").to_owned())
    }

    pub(super) fn tool_use(&self) -> ToolUse {
        let [arguments, result] = [INPUT, OUTPUT].map(|side| match self.attribute(side.of_tool) {
            Value::Null => self.attribute(side.values),
            value => value,
        });
        // LangChain records the whole tool message in place of its content.
        let message = message(&unquoted(result));
        let (result, error) = match message.iter().flat_map(Message::tool_results).next() {
            Some(ToolResult { content, is_error: true, .. }) => {
                (Value::Null, Some(content.clone()))
            }
            Some(ToolResult { content, .. }) => (content.as_str().into(), None),
            None => (result.clone(), None),
        };
        ToolUse {
            tool_name: self.tool_name(),
            arguments: keyword_arguments(unquoted(arguments).into_owned()),
            result,
            error: self.error.clone().or(error),
            duration_ms: self.duration_ms(),
        }
    }

    /// The attributes that are not kept elsewhere in a trace, and hold no request headers.
    pub(super) fn other_attributes(&self) -> Map<String, Value> {
        let content = [INPUT, OUTPUT].map(|side| [side.messages, side.of_tool, side.values]);
        let is_content = |key: &str| {
            content.iter().flatten().copied().flatten().any(|prefix| key.starts_with(prefix))
        };
        let is_bulk = |key: &str| {
            [
                "header",
                "invocation_parameters",
                "llm.tools.",
                "llm.request.functions.",
                "definitions",
            ]
            .iter()
            .any(|part| key.contains(part))
        };
        let kept = self.attributes.iter().filter(|(key, _)| !is_content(key) && !is_bulk(key));
        kept.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// `prefix.0.role = "user"` as `[{"role": "user"}]`.
    fn unflattened(&self, prefix: &str) -> Value {
        let mut root = Value::Null;
        for (key, value) in &self.attributes {
            let Some(path) = key.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('.'))
            else {
                continue;
            };
            let place = path.splitn(FLATTENED_DEPTH, '.').fold(&mut root, |place, step| {
                if !place.is_object() {
                    *place = Map::new().into();
                }
                &mut place[step]
            });
            *place = value.clone();
        }
        with_lists(root)
    }
}

/// Objects whose keys are all numbers, as lists.
fn with_lists(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let mut fields: Vec<_> =
        fields.into_iter().map(|(key, item)| (key, with_lists(item))).collect();
    if fields.iter().all(|(key, _)| key.parse::<u64>().is_ok()) {
        fields.sort_by_cached_key(|(key, _)| key.parse::<u64>().ok());
        fields.into_iter().map(|(_, item)| item).collect()
    } else {
        Value::Object(fields.into_iter().collect())
    }
}

/// Python decorators record a call as `{args, kwargs}`.
fn keyword_arguments(mut call: Value) -> Value {
    let only_keywords = call["args"].is_array() && items(&call["args"]).is_empty();
    if only_keywords && call["kwargs"].is_object() { call["kwargs"].take() } else { call }
}
