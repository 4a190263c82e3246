//! What a span stands for, and whether it could contain something that is not understood.

use runlines_core::Coverage;
use runlines_core::trace::SpanKind;
use serde_json::Value;

use super::RawSpan;
use super::conventions::{MODELS, TOOL_NAMES};
use crate::json::{has_text, text, words_of};
use crate::messages::unread;

const KINDS: &[&str] = &[
    "gen_ai.operation.name",
    "openinference.span.kind",
    "langfuse.observation.type",
    "traceloop.span.kind",
    "llm.request.type",
    "ai.operationId",
];
/// Kinds that are known to be neither a model call, a tool call nor an agent.
const STEPS: &[&str] = &[
    "chain",
    "task",
    "execute_task",
    "execute_event_loop_cycle",
    "create_agent",
    "embedding",
    "embeddings",
    "embed",
    "embedmany",
    "doembed",
    "retriever",
    "retrieval",
    "vector_db_retrieve",
    "rerank",
    "reranker",
    "prompt",
    "parser",
    "evaluator",
    "event",
    "handoff",
    "agent_handoff",
    "unknown",
    "span",
];
/// What instrumentations copy to every span of a trace, such as HTTP requests.
const CONTEXT: &[&str] = &["id", "ids", "version", "system", "provider", "description"];

fn named(kind: &str) -> Option<SpanKind> {
    // The AI SDK writes `ai.streamText.doStream`.
    let kind = kind.strip_prefix("ai.").and_then(|kind| kind.rsplit('.').next()).unwrap_or(kind);
    Some(match kind.to_ascii_lowercase().as_str() {
        "chat" | "generate_content" | "text_completion" | "completion" | "llm" | "generation"
        | "llm_request" | "dogenerate" | "dostream" => SpanKind::LlmCall,
        "execute_tool" | "tool" | "toolcall" => SpanKind::ToolCall,
        "invoke_agent" | "invoke_workflow" | "invoke_graph" | "invoke_swarm" | "agent"
        | "workflow" | "generatetext" | "streamtext" | "generateobject" | "streamobject" => {
            SpanKind::Agent
        }
        "guardrail" | "guardrail_check" => SpanKind::Guardrail,
        kind if STEPS.contains(&kind) => SpanKind::Other,
        _ => return None,
    })
}

impl RawSpan {
    fn stated_kinds(&self) -> impl Iterator<Item = String> {
        let stated = KINDS.iter().map(|key| text(self.attribute(&[key])));
        stated.filter(|kind| !kind.is_empty())
    }

    /// Whether no convention says what it is. Langfuse calls such a span a "span".
    fn is_plain(&self) -> bool {
        self.stated_kinds().all(|kind| kind.eq_ignore_ascii_case("span"))
    }

    pub(super) fn kind(&self) -> SpanKind {
        let has = |keys| !self.attribute(keys).is_null();
        let mut stated = self.stated_kinds().filter_map(|kind| named(&kind));
        match stated.find(|kind| *kind != SpanKind::Other) {
            _ if self.handed_to().is_some() => SpanKind::Handoff,
            Some(kind) => kind,
            None if has(&["gen_ai.guardrail.name"]) => SpanKind::Guardrail,
            None if has(TOOL_NAMES) => SpanKind::ToolCall,
            None if self.attribute(&["mcp.method.name"]) == "tools/call" => SpanKind::ToolCall,
            None if self.is_plain() && has(MODELS) => SpanKind::LlmCall,
            None => SpanKind::Other,
        }
    }

    /// Partial if it is of no known kind and could be a model call or a tool call.
    pub(super) fn coverage(&self, kind: SpanKind) -> Coverage {
        let unknown = self.stated_kinds().find(|kind| named(kind).is_none());
        let telling = || self.attributes.iter().find(|(key, value)| could_be_evidence(key, value));
        let own = match (kind, unknown) {
            (SpanKind::Other, Some(kind)) => Some(unread("a span of the kind", &kind)),
            (SpanKind::Other, None) if self.is_plain() => {
                telling().map(|(key, _)| unread("a span of no known kind with the attribute", key))
            }
            _ => None,
        };
        let event = self.unread_event.as_ref().map(|name| unread("the span event", name));
        own.or(event).unwrap_or(Coverage::COMPLETE)
    }
}

/// Whether an attribute is named like a model's words, a tool call or a count of tokens.
pub(super) fn could_be_evidence(key: &str, value: &Value) -> bool {
    let words = words_of(key);
    let has = |some: &[&str]| words.iter().any(|word| some.contains(&word.as_str()));
    if words.last().is_some_and(|last| CONTEXT.contains(&last.as_str())) || has(&["header"]) {
        return false;
    }
    let is_of_tool = has(&["tool", "function"])
        && has(&["call", "calls", "use", "args", "arguments", "input", "output", "result"]);
    let is_of_model = has(&["completion", "assistant", "choices"])
        || (has(&["ai", "llm", "model", "agent"])
            && has(&["output", "response", "reply", "answer", "message", "messages"]));
    let is_usage = has(&["tokens"]) && has(&["input", "output", "prompt", "completion", "total"]);
    is_usage || ((is_of_tool || is_of_model) && has_text(value) && *value != "{}")
}
