//! A target's own account of its turn, joined with the model calls that were seen.

use std::time::Duration;

use runlines_core::text::split_reasoning;
use runlines_core::trace::{Recording, Span, Trace};
use runlines_core::{Completeness, Coverage, Message, Part, Role};
use serde_json::Value;

use super::reply_json::tool_use;
use super::{ModelCalls, join_spans, milliseconds, reported_spend};
use crate::event::Event;

pub(super) struct TargetReply {
    /// What it said beside its tool calls, before the answer.
    pub(super) beside_calls: Vec<String>,
    pub(super) answer: String,
    pub(super) trace: Trace,
}

const ONLY_TEXT: &str = "it gave only its reply. Have it list its calls in `tool_calls` or a trace";

impl TargetReply {
    pub(super) fn new(answer: String, trace: Trace) -> Self {
        Self { beside_calls: Vec::new(), answer, trace }
    }

    pub(super) fn of_text(answer: String) -> Self {
        Self::new(answer, Trace::new(Vec::new(), Coverage::words_only(ONLY_TEXT)))
    }

    pub(super) fn of_error(error: impl ToString) -> Self {
        Self::of_text(String::new()).with_error(Some(error.to_string()))
    }

    pub(super) fn of_trace(document: &Value) -> Self {
        match Recording::from_agentci(document) {
            Ok(Recording { answer, trace }) => Self::new(answer, trace),
            Err(error) => Self::of_error(format!("its trace cannot be read: {error}")),
        }
    }

    /// The first error stands.
    pub(super) fn with_error(mut self, error: Option<String>) -> Self {
        self.trace.target_error = self.trace.target_error.or(error);
        self
    }

    /// Adds calls, each `{name, arguments, result}` or as OpenAI writes it.
    pub(super) fn add_calls<'a>(&mut self, calls: impl Iterator<Item = &'a Value>) {
        let span = Span { tool_calls: calls.map(tool_use).collect(), ..Span::default() };
        join_spans(&mut self.trace.spans, vec![span]);
    }

    /// The turn as both sources show it.
    pub(super) fn said(self, calls: Option<&ModelCalls>, took: Duration) -> Event {
        let Self { beside_calls, answer, trace: own } = self;
        let words =
            |text: &String| Some(split_reasoning(text).1.into_owned()).filter(|t| !t.is_empty());
        let mut parts: Vec<_> =
            beside_calls.iter().filter_map(words).map(Part::BesideCall).collect();
        parts.extend(words(&answer).map(Part::Text));
        let message = Message::new(Role::Assistant, parts);

        // What passed the proxy is already in the run's spend.
        let reported = reported_spend(&own).filter(|_| calls.is_none_or(ModelCalls::is_empty));
        let mut trace = match calls {
            Some(calls) => joined(own, calls.trace(&message.text())),
            None => own,
        };
        trace.missed_swaps.extend(calls.iter().flat_map(|calls| &calls.missed_swaps));
        if trace.tool_calls().any(|call| call.tool_name.trim().is_empty()) {
            trace.coverage.tool_calls = Completeness::Unread("one of them has no `name`".into());
        }
        trace.total_duration_ms =
            trace.total_duration_ms.filter(|ms| *ms > 0.0).or(Some(milliseconds(took)));
        Event::TargetSaid { message, trace, reported, out_of_steps: false }
    }
}

/// The totals are those of the source that saw more model calls, and of `seen` on a tie.
pub(super) fn joined(mut own: Trace, seen: Trace) -> Trace {
    let seen_calls = seen.seen_spend().calls;
    let own_calls = own.total_llm_calls.unwrap_or_else(|| own.seen_spend().calls);
    let is_own_better = own.coverage.usage.is_complete()
        && (own_calls > seen_calls
            || (own_calls == seen_calls && !seen.coverage.usage.is_complete()));
    if !is_own_better && own_calls <= seen_calls {
        let stated = own.total_cost_usd.filter(|cost| *cost > 0.0 && own_calls == seen_calls);
        own.total_cost_usd = seen.total_cost_usd.or(stated);
        (own.total_llm_calls, own.total_tokens) = (seen.total_llm_calls, seen.total_tokens);
        own.coverage.usage = seen.coverage.usage;
    }
    own.coverage.tool_calls.or(&seen.coverage.tool_calls);
    own.target_error = own.target_error.or(seen.target_error);
    own.offered_tools.extend(seen.offered_tools);
    own.system_prompts.extend(seen.system_prompts);
    for text in seen.other_text {
        if !own.other_text.contains(&text) {
            own.other_text.push(text);
        }
    }
    join_spans(&mut own.spans, seen.spans);
    own
}
