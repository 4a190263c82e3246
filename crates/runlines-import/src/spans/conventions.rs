//! What a span's attributes mean under OpenTelemetry GenAI, OpenInference, OpenLLMetry, Langfuse,
//! the AI SDK and Google ADK.

use std::borrow::Cow;

use runlines_core::trace::ToolUse;
use runlines_core::{Message, Role, ToolResult};
use serde_json::{Map, Value, json};

use super::RawSpan;
use crate::json::{items, some_text, text, unquoted};
use crate::messages::{Step, message, parts};

pub(super) const TOOL_NAMES: &[&str] =
    &["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name"];
pub(super) const MODELS: &[&str] = &[
    "gen_ai.response.model",
    "gen_ai.request.model",
    "llm.model_name",
    "langfuse.observation.model.name",
    "ai.model.id",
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
        "ai.prompt.messages",
    ],
    of_tool: &[
        "gen_ai.tool.call.arguments",
        "gcp.vertex.agent.tool_call_args",
        "ai.toolCall.args",
        "ai.toolCall.input",
    ],
    values: &["input.value", "langfuse.observation.input", "traceloop.entity.input", "ai.prompt"],
};

pub(super) const OUTPUT: Side = Side {
    messages: &[
        "gen_ai.output.messages",
        "llm.output_messages",
        "gen_ai.completion",
        "gcp.vertex.agent.llm_response",
    ],
    of_tool: &[
        "gen_ai.tool.call.result",
        "gcp.vertex.agent.tool_response",
        "ai.toolCall.result",
        "ai.toolCall.output",
    ],
    values: &[
        "output.value",
        "langfuse.observation.output",
        "traceloop.entity.output",
        "ai.response.text",
        "ai.response.object",
    ],
};

impl RawSpan {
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

    /// The attributes that a convention keeps for messages, whole or flattened.
    pub(super) fn message_lists(&self, side: &Side) -> impl Iterator<Item = Cow<'_, Value>> {
        let list = |key: &&str| match self.attributes.get(*key) {
            Some(whole) => unquoted(whole),
            None => Cow::Owned(self.unflattened(key)),
        };
        side.messages.iter().map(list).filter(|list| !list.is_null())
    }

    /// The AI SDK has a reply's text and its calls in attributes of their own.
    pub(super) fn split_reply(&self) -> Option<Value> {
        let [text, calls] =
            ["ai.response.text", "ai.response.toolCalls"].map(|key| self.attribute(&[key]));
        (!calls.is_null())
            .then(|| json!({"role": "assistant", "content": text, "tool_calls": calls}))
    }

    pub(super) fn stop_reason(&self) -> Option<String> {
        let keys = [
            "gen_ai.response.finish_reasons",
            "gen_ai.response.finish_reason",
            "gen_ai.response.stop_reason",
            "llm.finish_reason",
            "llm.response.finish_reason",
            "ai.response.finishReason",
        ];
        let reasons = unquoted(self.attribute(&keys));
        some_text(items(&reasons).last().unwrap_or(&reasons)).filter(|reason| reason != "[]")
    }

    pub(super) fn instructions(&self) -> Option<Step> {
        let parts = parts(&unquoted(self.attribute(&["gen_ai.system_instructions"])));
        (!parts.is_empty()).then(|| Message::new(Role::System, parts).into())
    }

    pub(super) fn tool_call_id(&self) -> String {
        text(self.attribute(&["gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id"]))
    }

    pub(super) fn tool_name(&self) -> String {
        let names = [TOOL_NAMES, &["traceloop.entity.name"]].into_iter();
        let stated = names.map(|keys| self.attribute(keys)).find_map(some_text);
        stated.unwrap_or_else(|| {
            // These labels name no tool, so that it could be any.
            let labels = ["execute_tool", "running tool", "tools/call", "ai.toolCall"];
            let rest = labels.iter().find_map(|label| self.name.strip_prefix(label));
            let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with([' ', ':']));
            rest.unwrap_or(&self.name).trim_start_matches([' ', ':']).to_owned()
        })
    }

    pub(super) fn tool_use(&self) -> ToolUse {
        let [arguments, result] = [INPUT, OUTPUT].map(|side| match self.attribute(side.of_tool) {
            Value::Null => self.attribute(side.values),
            value => value,
        });
        // LangChain records the whole tool message in place of its content.
        let message = message(&unquoted(result));
        let (result, error) = match message.iter().flat_map(Step::results).next() {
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

    /// The attributes that are not kept elsewhere in a trace, and contain no request headers.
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
                "ai.response.toolCalls",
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
