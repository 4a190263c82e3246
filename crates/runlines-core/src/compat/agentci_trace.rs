//! Reading a trace that AgentCI wrote, or that an agent returns in its format.

use serde::Deserialize;
use serde_json::Value;

use crate::text::{excerpt, split_reasoning, text_of};
use crate::trace::{Recording, Span, SpanKind, ToolUse, Trace, unfinished};
use crate::{Completeness, Coverage};

const NO_USAGE: &str = "the trace does not state it; give it `llm_calls`, or the totals";

impl Recording {
    /// A total is what the trace states, or the sum over its spans if that is more.
    pub fn from_agentci(document: &Value) -> serde_json::Result<Self> {
        let mut stored = Trace::deserialize(document)?;
        let last_output = stored.spans.last().map_or(&Value::Null, |span| &span.output_data);
        let outputs = [&document["metadata"]["final_output"], last_output];
        let answer =
            outputs.into_iter().find(|value| !value.is_null()).map(text_of).unwrap_or_default();
        let answer = split_reasoning(&answer).1.into_owned();

        stored.spans.iter_mut().for_each(list_own_call);
        let coverage = coverage(document, &stored);
        let (tokens, cost) = stated_by_spans(&stored.spans);
        let summed = Trace::new(stored.spans, coverage);
        let is_summed = summed.coverage.usage.is_complete()
            && list(&document["spans"]).iter().any(lists_models);
        let stated_cost = stored.total_cost_usd.or(cost.filter(|_| summed.seen_spend().calls == 0));
        let costs = [stated_cost, summed.total_cost_usd.filter(|_| is_summed)];
        let stated_tokens =
            stored.total_tokens.or(tokens.filter(|_| summed.seen_spend().calls == 0));
        stored.other_text.extend(beside_calls(document).filter(|text| *text != answer));
        let trace = Trace {
            total_llm_calls: stored
                .total_llm_calls
                .max(summed.total_llm_calls.filter(|_| is_summed)),
            total_tokens: stated_tokens.max(summed.total_tokens.filter(|_| is_summed)),
            total_cost_usd: costs.into_iter().flatten().reduce(f64::max),
            target_error: stored.target_error.or_else(|| fault(document)),
            spans: summed.spans,
            coverage: summed.coverage,
            ..stored
        };
        Ok(Self { answer, trace })
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn lists_models(span: &Value) -> bool {
    span["llm_calls"].is_array()
}

/// A span of a tool call is that call, even if it does not list it.
fn list_own_call(span: &mut Span) {
    if span.kind == SpanKind::ToolCall && span.tool_calls.is_empty() {
        span.tool_calls.push(ToolUse {
            tool_name: span.name.clone(),
            arguments: span.input_data.clone(),
            result: span.output_data.clone(),
            error: None,
            duration_ms: span.duration_ms,
        });
    }
}

fn coverage(document: &Value, stored: &Trace) -> Coverage {
    let mut coverage = stored.coverage.clone();
    // AgentCI's own traces list every call, and do not have the key.
    if document["tools_observed"].is_null() && document["partial"]["tool_calls"].is_null() {
        coverage.tool_calls = match document["spans"].is_array() {
            true => Completeness::Complete,
            false => Completeness::partial("the trace has no `spans`; list the calls in one"),
        };
    }
    let listed = stored.tool_calls().count() as u64;
    if let Some(total) = document["total_tool_calls"].as_u64().filter(|total| *total > listed) {
        let why = format!("the trace counts {total} tool calls and lists {listed}; list them all");
        coverage.tool_calls.and(&Completeness::Partial(why));
    }
    for (span, written) in stored.spans.iter().zip(list(&document["spans"])) {
        if span.kind == SpanKind::Other && written["kind"] != "other" {
            coverage.and(&Coverage::unread(&format!(
                "the trace has a span of the kind {:?}, which runlines cannot read; use agent, \
                llm_call, tool_call, handoff, guardrail or other",
                excerpt(&text_of(&written["kind"]), 60)
            )));
        }
    }
    let is_stated = |holder: &Value| {
        let totals = ["total_llm_calls", "total_tokens", "total_tokens_in", "total_cost_usd"];
        lists_models(holder) || totals.iter().any(|key| holder[key].is_number())
    };
    if !is_stated(document) && !list(&document["spans"]).iter().any(is_stated) {
        coverage.usage.and(&Completeness::partial(NO_USAGE));
    }
    coverage
}

fn stated_by_spans(spans: &[Span]) -> (Option<u64>, Option<f64>) {
    let tokens = spans.iter().flat_map(|span| [span.total_tokens_in, span.total_tokens_out]);
    let costs = spans.iter().filter_map(|span| span.total_cost_usd);
    (tokens.flatten().reduce(u64::saturating_add), costs.reduce(|sum, cost| sum + cost))
}

fn model_calls(document: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list(&document["spans"]).iter().flat_map(|span| list(&span["llm_calls"]))
}

fn beside_calls(document: &Value) -> impl Iterator<Item = String> {
    let asked =
        |call: &&Value| call["stop_reason"].as_str().is_some_and(|why| why.starts_with("tool"));
    let texts = model_calls(document).filter(asked).filter_map(|call| call["output_text"].as_str());
    texts.map(|text| split_reasoning(text).1.into_owned()).filter(|text| !text.trim().is_empty())
}

fn fault(document: &Value) -> Option<String> {
    let last_span = list(&document["spans"]).last().filter(|span| span["kind"] != "tool_call");
    let mut endings = last_span.into_iter().chain(model_calls(document).next_back());
    endings.find_map(|ending| unfinished(ending["stop_reason"].as_str()?))
}
