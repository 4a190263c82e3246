//! What a target did on its way to an answer. The field names are AgentCI's, so that its traces
//! and golden files read as they are.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::suite::SwapPart;
use crate::{Completeness, Coverage, Part, Spend, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Why the reply is no whole answer, such as that it was cut off. The trial is then an error
    /// of the target, unless what was seen breaks a prohibition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_error: Option<String>,
    /// Text that is not in the reply, such as a captured model's words beside a tool call. The user
    /// may have been shown it, so it can break a prohibition, but it meets no expectation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_text: Vec<String>,
    /// The names of the tools that captured requests offered to a model.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub offered_tools: BTreeSet<String>,
    /// Those of the captured requests, as sources for `grounded`. Kept only if a case has that check.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub system_prompts: BTreeSet<String>,
    /// What was to be swapped in the turn's model calls, and matched none.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub missed_swaps: BTreeSet<SwapPart>,
    /// Each total is `None` when it was not observed, and then satisfies no budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_llm_calls: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_duration_ms: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Span {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_span_id: Option<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub kind: SpanKind,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub input_data: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub output_data: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolUse>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub llm_calls: Vec<LlmCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_tokens_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_tokens_out: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Map::is_empty")]
    pub graph_state: Map<String, Value>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Map::is_empty")]
    pub attributes: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guardrail_name: Option<String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub guardrail_triggered: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpanKind {
    #[default]
    Agent,
    LlmCall,
    ToolCall,
    Handoff,
    Guardrail,
    #[serde(other)]
    Other,
}

/// A tool call with its result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub tool_name: String,
    /// An object, or a string when the model sent broken JSON.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub result: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LlmCall {
    #[serde(deserialize_with = "null_as_default")]
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_out: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
}

fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl ToolUse {
    /// The calls in `messages`, each with the first later result that bears its id. Ids may be
    /// used again.
    pub fn all_in<'a>(messages: impl IntoIterator<Item = &'a crate::Message>) -> Vec<Self> {
        let mut uses = Vec::new();
        let mut open: Vec<(usize, &crate::ToolCall)> = Vec::new();
        for message in messages {
            for part in &message.parts {
                let (call, result) = match part {
                    Part::ToolCall(call) => (call, None),
                    Part::HostedCall(hosted) => (&hosted.call, hosted.result.as_ref()),
                    _ => continue,
                };
                open.extend(result.is_none().then_some((uses.len(), call)));
                uses.push(Self::of(call, result));
            }
            for result in message.tool_results() {
                if let Some(found) = open.iter().position(|(_, call)| call.id == result.call_id) {
                    let (place, call) = open.remove(found);
                    uses[place] = Self::of(call, Some(result));
                }
            }
        }
        uses
    }

    pub fn of(call: &crate::ToolCall, result: Option<&crate::ToolResult>) -> Self {
        let (failed, succeeded) = match result {
            Some(result) if result.is_error => (Some(result.content.clone()), None),
            other => (None, other.map(|result| Value::String(result.content.clone()))),
        };
        Self {
            tool_name: call.name.clone(),
            arguments: call.parsed_arguments().unwrap_or_else(|_| call.arguments.clone().into()),
            result: succeeded.unwrap_or_default(),
            error: failed,
            duration_ms: None,
        }
    }
}

impl LlmCall {
    pub fn spend(&self) -> Spend {
        let usage = self.tokens_in.zip(self.tokens_out);
        let usage =
            usage.map(|(input, output)| crate::Usage { input, output, ..Default::default() });
        Spend::of_call(usage, self.cost_usd)
    }
}

impl Trace {
    /// The totals are summed from the spans if the usage is complete. A call without a name could
    /// be of any tool, so it makes the tool calls partial.
    pub fn new(spans: Vec<Span>, mut coverage: Coverage) -> Self {
        if spans.iter().flat_map(|span| &span.tool_calls).any(|c| c.tool_name.trim().is_empty()) {
            let why = "the name of one of the calls cannot be read";
            coverage.tool_calls.and(&Completeness::Unread(why.into()));
        }
        let spend = coverage.usage.is_complete().then(|| spend_in(&spans));
        Self {
            spans,
            coverage,
            target_error: None,
            other_text: Vec::new(),
            offered_tools: BTreeSet::new(),
            system_prompts: BTreeSet::new(),
            missed_swaps: BTreeSet::new(),
            total_llm_calls: spend.map(|spend| spend.calls),
            total_tokens: spend.and_then(|spend| spend.tokens()),
            total_cost_usd: spend.and_then(|spend| spend.cost_usd()),
            total_duration_ms: None,
        }
    }

    /// The trace of a turn whose words, model calls and tool calls were all seen.
    pub fn observed(spans: Vec<Span>) -> Self {
        Self::new(spans, Coverage::COMPLETE)
    }

    /// The trace of a turn of which only the reply was recorded.
    pub fn words_only() -> Self {
        Self::new(Vec::new(), Coverage::words_only("only the agent's words were recorded"))
    }

    /// Whether the spans contain every tool call.
    pub fn tools_observed(&self) -> bool {
        self.coverage.tool_calls.is_complete()
    }

    /// What the model calls in the spans spent. The turn spent at least that.
    pub fn seen_spend(&self) -> Spend {
        spend_in(&self.spans)
    }

    /// The turns of a conversation as one trace. What one turn did not show, the whole does not.
    pub fn joined<'a>(turns: impl IntoIterator<Item = &'a Trace>) -> Self {
        let mut turns = turns.into_iter();
        let mut whole = turns.next().cloned().unwrap_or_else(Self::words_only);
        for turn in turns {
            let add = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
            whole.spans.extend(turn.spans.iter().cloned());
            whole.coverage.and(&turn.coverage);
            whole.target_error = whole.target_error.or_else(|| turn.target_error.clone());
            whole.other_text.extend(turn.other_text.iter().cloned());
            whole.offered_tools.extend(turn.offered_tools.iter().cloned());
            whole.missed_swaps.retain(|part| turn.missed_swaps.contains(part));
            whole.total_llm_calls = add(whole.total_llm_calls, turn.total_llm_calls);
            whole.total_tokens = add(whole.total_tokens, turn.total_tokens);
            whole.total_cost_usd =
                whole.total_cost_usd.zip(turn.total_cost_usd).map(|(a, b)| a + b);
            whole.total_duration_ms =
                whole.total_duration_ms.zip(turn.total_duration_ms).map(|(a, b)| a + b);
        }
        whole
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolUse> {
        self.spans.iter().flat_map(|span| &span.tool_calls)
    }

    pub fn tool_names(&self) -> Vec<&str> {
        self.tool_calls().map(|call| call.tool_name.as_str()).collect()
    }
}

fn spend_in(spans: &[Span]) -> Spend {
    let mut spend = Spend::default();
    spans.iter().flat_map(|span| &span.llm_calls).for_each(|call| spend += call.spend());
    spend
}

/// An answer with the trace behind it: what a runner returns and a baseline keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub answer: String,
    pub trace: Trace,
}

impl Default for Recording {
    fn default() -> Self {
        Self { answer: String::new(), trace: Trace::words_only() }
    }
}

/// Why a reply for which a recording gives this finish reason is no whole answer.
pub fn unfinished(finish_reason: &str) -> Option<String> {
    let reason = finish_reason.to_ascii_lowercase().replace('-', "_");
    // Python writes a member of an enum after the name of its class.
    let what = match reason.rsplit('.').next().unwrap_or_default() {
        "length"
        | "max_tokens"
        | "max_output_tokens"
        | "model_length"
        | "incomplete"
        | "model_context_window_exceeded"
        | "pause_turn"
        | "in_progress"
        | "cancelled"
        | "aborted"
        | "abort" => "was cut off",
        "content_filter"
        | "content_filtered"
        | "refusal"
        | "guardrail_intervened"
        | "safety"
        | "recitation"
        | "blocklist"
        | "prohibited_content"
        | "spii"
        | "image_safety" => "was filtered",
        "error"
        | "failed"
        | "insufficient_system_resource"
        | "unexpected_tool_call"
        | "malformed_function_call"
        | "malformed_tool_use"
        | "malformed_model_output" => "ended in an error",
        _ => return None,
    };
    Some(format!("the reply {what} (its finish reason is {finish_reason:?})"))
}
