//! The tokens and costs that spans state, and their sum.

use runlines_core::trace::{LlmCall, SpanKind};
use serde_json::{Value, json};

use super::RawSpan;
use super::conventions::MODELS;
use super::tree::Node;
use crate::json::{amount, count, fields, text, unquoted};
use crate::usage;

const INPUT: &[&str] = &[
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "gen_ai.aggregated_usage.input_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
];
const OUTPUT: &[&str] = &[
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "gen_ai.aggregated_usage.output_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
];
const TOTAL: &[&str] = &[
    "gen_ai.usage.total_tokens",
    "llm.usage.total_tokens",
    "llm.token_count.total",
    "ai.usage.totalTokens",
];
const CACHE_READ: &[&str] = &[
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.cachedInputTokens",
];
const CACHE_WRITE: &[&str] = &[
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "llm.token_count.prompt_details.cache_write",
];
const REASONING: &[&str] = &[
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "ai.usage.reasoningTokens",
];
const COST: &[&str] =
    &["llm.cost.total", "gen_ai.usage.cost", "gen_ai.cost.total_cost", "operation.cost"];

impl RawSpan {
    pub(super) fn model_call(&self) -> LlmCall {
        let tokens = |keys| count(self.attribute(keys));
        // The conventions count these within their side, but one that is larger cannot be.
        let with =
            |side: u64, part: u64| if part > side { side.saturating_add(part) } else { side };
        let cached =
            [CACHE_READ, CACHE_WRITE].into_iter().filter_map(tokens).fold(0, u64::saturating_add);
        let parts =
            ["llm.cost.prompt", "llm.cost.completion"].map(|key| amount(self.attribute(&[key])));
        let mut call = usage::of_usage(&json!({
            "prompt_tokens": tokens(INPUT).map(|input| with(input, cached)),
            "completion_tokens": tokens(OUTPUT).map(|out| with(out, tokens(REASONING).unwrap_or(0))),
            "total_tokens": tokens(TOTAL),
            "cost": amount(self.attribute(COST)).or(parts.into_iter().sum()),
        }));
        let [used, cost] =
            ["langfuse.observation.usage_details", "langfuse.observation.cost_details"]
                .map(|key| unquoted(self.attribute(&[key])));
        usage::join(&mut call, &LlmCall { cost_usd: total_of(&cost), ..usage::of_usage(&used) });
        LlmCall { model: text(self.attribute(MODELS)), duration_ms: self.duration_ms(), ..call }
    }
}

fn total_of(costs: &Value) -> Option<f64> {
    let each = fields(costs).filter_map(|(_, cost)| amount(cost));
    amount(&costs["total"]).or(each.reduce(|sum, cost| sum + cost))
}

/// Each is `None` if a span that was billed does not state it.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Totals {
    /// `None` if no span is a model call or states the totals of an agent.
    pub(super) fn of(nodes: &[Node]) -> Option<Self> {
        let has_models = nodes.iter().any(|node| node.kind == SpanKind::LlmCall);
        let (mut inside, mut whole) = (vec![None; nodes.len()], None);
        for (place, node) in nodes.iter().enumerate().rev() {
            let total = Self::around(node, inside[place], has_models);
            let sum = node.parent.map_or(&mut whole, |parent| &mut inside[parent]);
            *sum = [*sum, total].into_iter().flatten().reduce(Self::plus);
        }
        let has_agents = nodes.iter().any(|node| node.kind == SpanKind::Agent && is_billed(node));
        whole.filter(|_| has_models || has_agents)
    }

    /// Any span but a model call states a sum that includes the spans inside it.
    fn around(node: &Node, inside: Option<Self>, has_models: bool) -> Option<Self> {
        let (call, tokens) = (&node.call, usage::tokens(&node.call));
        let both_sides = call.tokens_in.and(call.tokens_out).map(|_| tokens);
        let own = Self { tokens: both_sides, cost_usd: call.cost_usd };
        match (node.kind, inside) {
            (SpanKind::LlmCall, _) => Some(inside.map_or(own, |inside| inside.plus(own))),
            _ if !is_billed(node) => inside,
            (_, Some(inside)) => Some(Self {
                tokens: own.tokens.max(inside.tokens),
                cost_usd: [own.cost_usd, inside.cost_usd].into_iter().flatten().reduce(f64::max),
            }),
            // Its model calls are elsewhere in the trace, and are counted there.
            (SpanKind::Agent, None) => (!has_models).then_some(own),
            (_, None) => Some(Self { tokens: Some(tokens), ..own }),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.zip(other.tokens).map(|(a, b)| a.saturating_add(b)),
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
        }
    }
}

pub(super) fn is_billed(node: &Node) -> bool {
    usage::tokens(&node.call) > 0 || node.call.cost_usd.is_some_and(|cost| cost > 0.0)
}
