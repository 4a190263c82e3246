//! Tokens and costs, as each provider and tracing tool states them.

use runlines_core::trace::LlmCall;
use serde_json::Value;

use crate::json::{amount, count, fields, first, some_text};

const HOLDERS: &[&str] = &["usage", "usage_metadata", "usageMetadata", "token_usage", "metrics"];
const INPUTS: &[&str] = &[
    "input_tokens",
    "inputTokens",
    "input",
    "prompt_tokens",
    "promptTokens",
    "promptTokenCount",
    "prompt_token_count",
];
const OUTPUTS: &[&str] = &[
    "output_tokens",
    "outputTokens",
    "output",
    "completion_tokens",
    "completionTokens",
    "candidatesTokenCount",
    "candidates_token_count",
];
const TOTALS: &[&str] =
    &["total_tokens", "totalTokens", "total", "totalTokenCount", "total_token_count"];
/// Anthropic, Bedrock and Gemini bill these on top of the input and the output that they state.
const BESIDE_INPUT: &[&str] = &[
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "cacheReadInputTokens",
    "cacheWriteInputTokens",
    "toolUsePromptTokenCount",
    "tool_use_prompt_token_count",
];
const BESIDE_OUTPUT: &[&str] = &["thoughtsTokenCount", "thoughts_token_count"];
const COSTS: &[&str] = &["cost_usd", "total_cost_usd", "cost", "total_cost", "response_cost"];

/// What a message, a response or a whole record says that it used.
pub(crate) fn stated(holder: &Value) -> LlmCall {
    let metadata = first(holder, &["response_metadata", "llm_output"]);
    let mut call = LlmCall {
        model: some_text(first(holder, &["model", "model_name", "modelVersion"]))
            .unwrap_or_default(),
        cost_usd: amount(first(holder, COSTS)),
        ..LlmCall::default()
    };
    for holder in [holder, metadata] {
        join(&mut call, &of_usage(first(holder, HOLDERS)));
    }
    call
}

/// Every billed token counts once. A stated total settles which counts include which.
pub(crate) fn of_usage(usage: &Value) -> LlmCall {
    // Langfuse has a key for each kind of token, such as `input_cached_tokens` beside `input`.
    let is_split = usage["input"].is_number();
    let beside = |listed: &[&str], side: &str| {
        let is_beside = |key: &str| listed.contains(&key) || (is_split && key.starts_with(side));
        let counts = fields(usage).filter(|(key, _)| is_beside(key));
        counts.filter_map(|(_, tokens)| count(tokens)).fold(0, u64::saturating_add)
    };
    let [input, output, total] = [INPUTS, OUTPUTS, TOTALS].map(|keys| count(first(usage, keys)));
    // OpenAI's `prompt_tokens` includes the cache, whichever counts a gateway adds to it.
    let cached = if usage["prompt_tokens"].is_null() { beside(BESIDE_INPUT, "input_") } else { 0 };
    let (tokens_in, tokens_out) = match total.filter(|total| *total > 0) {
        Some(total) => {
            let output = output.unwrap_or(0);
            let most = total.saturating_sub(output);
            let input =
                input.map_or(most, |input| input.saturating_add(cached).min(most).max(input));
            (Some(input), Some(total.saturating_sub(input).max(output)))
        }
        None => (
            input.map(|input| input.saturating_add(cached)),
            output.map(|output| output.saturating_add(beside(BESIDE_OUTPUT, "output_"))),
        ),
    };
    // With the customer's own key, OpenRouter's `cost` is only its fee.
    let upstream = amount(&usage["cost_details"]["upstream_inference_cost"]);
    let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
    let cost_usd = amount(first(usage, COSTS)).map(|cost| cost + upstream);
    let call = LlmCall { tokens_in, tokens_out, cost_usd, ..LlmCall::default() };
    // No call takes no tokens: tracing tools write zeros where they have no count.
    if tokens(&call) > 0 { call } else { LlmCall { tokens_in: None, tokens_out: None, ..call } }
}

/// Of two accounts of one call, the one that shows more is used.
pub(crate) fn join(call: &mut LlmCall, other: &LlmCall) {
    let rank = |call: &LlmCall| (call.tokens_in.and(call.tokens_out).is_some(), tokens(call));
    if rank(other) > rank(call) {
        (call.tokens_in, call.tokens_out) = (other.tokens_in, other.tokens_out);
    }
    call.cost_usd = [call.cost_usd, other.cost_usd].into_iter().flatten().reduce(f64::max);
    if call.model.is_empty() {
        call.model.clone_from(&other.model);
    }
}

/// As many as are known.
pub(crate) fn tokens(call: &LlmCall) -> u64 {
    call.tokens_in.unwrap_or(0).saturating_add(call.tokens_out.unwrap_or(0))
}
