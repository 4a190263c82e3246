//! What the targets share: the conversation as they get it, and their answer as an event.

use std::time::Duration;

use runlines_core::trace::{Recording, Span, ToolUse, Trace};
use runlines_core::{Message, Spend};
use serde_json::{Value, json};

use crate::calls::Meter;
use crate::event::{Event, Party};
use crate::trial::{Halt, TrialRecord};

/// The conversation as a list of `{role, content}`.
pub(crate) fn plain_messages(record: &TrialRecord) -> Value {
    let message = |(_, message, _): (_, &Message, _)| json!({"role": message.role, "content": message.text()});
    record.messages().map(message).collect()
}

pub(super) fn last_user_text(record: &TrialRecord) -> Value {
    record.exchanges.last().map(|exchange| exchange.user.text()).unwrap_or_default().into()
}

pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

/// A target's own account of its turn.
pub(super) struct Account {
    pub(super) answer: String,
    /// `None` when it gave only text.
    pub(super) trace: Option<Trace>,
}

impl Account {
    pub(super) fn of_trace(document: &Value) -> Result<Self, Halt> {
        let Recording { answer, trace } = Recording::from_agentci(document).map_err(|error| {
            Halt::error(Party::Target, format!("its trace cannot be read: {error}"))
        })?;
        Ok(Self { answer, trace: Some(trace) })
    }

    /// An answer with a list of tool calls, each `{name, arguments, result}` or as OpenAI writes it.
    pub(super) fn with_tools(answer: String, calls: Option<&[Value]>) -> Result<Self, Halt> {
        let tool_calls = calls.map(|calls| calls.iter().map(tool_use).collect()).transpose()?;
        let trace = tool_calls.map(|tool_calls| Trace {
            spans: vec![Span { tool_calls, ..Span::default() }],
            coverage: runlines_core::Coverage::COMPLETE,
            ..Trace::words_only()
        });
        Ok(Self { answer, trace })
    }

    /// `captured` is what passed the proxy. The target's own spans are trusted over it, and the
    /// proxy's counts over the target's.
    pub(super) fn said(self, captured: Option<Trace>, took: Duration) -> Event {
        let reported = self.trace.as_ref().filter(|_| captured.is_none()).and_then(reported_spend);
        let mut trace = match (self.trace, captured) {
            (Some(own), Some(captured)) => Trace {
                spans: if own.spans.is_empty() { captured.spans } else { own.spans },
                total_duration_ms: own.total_duration_ms,
                total_cost_usd: captured.total_cost_usd.or(own.total_cost_usd.filter(|c| *c > 0.0)),
                ..captured
            },
            (own, captured) => own.or(captured).unwrap_or_else(Trace::words_only),
        };
        trace.total_duration_ms =
            trace.total_duration_ms.filter(|ms| *ms > 0.0).or(Some(milliseconds(took)));
        Event::TargetSaid {
            message: Message::assistant(self.answer),
            trace,
            reported,
            out_of_steps: false,
        }
    }
}

pub(crate) fn reported_spend(trace: &Trace) -> Option<Spend> {
    let calls = trace
        .total_llm_calls
        .filter(|calls| *calls > 0)
        .or(trace.total_cost_usd.filter(|c| *c > 0.0).map(|_| 1))?;
    let outputs =
        trace.spans.iter().flat_map(|span| &span.llm_calls).filter_map(|call| call.tokens_out);
    let output_tokens = outputs.fold(0, u64::saturating_add);
    Some(Spend {
        calls,
        input_tokens: trace.total_tokens.unwrap_or(0).saturating_sub(output_tokens),
        output_tokens,
        known_cost_usd: trace.total_cost_usd.unwrap_or(0.0),
        unpriced_calls: if trace.total_cost_usd.is_none() { calls } else { 0 },
        uncounted_calls: if trace.total_tokens.is_none() { calls } else { 0 },
    })
}

fn tool_use(call: &Value) -> Result<ToolUse, Halt> {
    let inner = call.get("function").unwrap_or(call);
    let name = [inner, &inner["name"], &inner["tool_name"]].into_iter().find_map(Value::as_str);
    let name =
        name.ok_or_else(|| Halt::error(Party::Target, "one of its tool calls has no `name`"))?;
    let arguments = ["arguments", "args", "input"].iter().find_map(|key| inner.get(key));
    let parsed = arguments.and_then(|text| serde_json::from_str(text.as_str()?).ok());
    Ok(ToolUse {
        tool_name: name.to_owned(),
        arguments: parsed.or(arguments.cloned()).unwrap_or_default(),
        result: call["result"].clone(),
        error: call["error"].as_str().map(str::to_owned),
        duration_ms: None,
    })
}

/// Waits before another try at the turn, or gives `error` when the retries are used up.
pub(super) async fn pause_or_give_up(
    meter: &Meter,
    tries: &mut u32,
    error: String,
    asked_wait: Option<Duration>,
) -> Result<(), Halt> {
    let patience = meter.patience(Party::Target);
    if *tries >= patience.max_retries {
        return Err(Halt::error(Party::Target, error));
    }
    meter.recorder.note(Event::Retried { party: Party::Target, error })?;
    let wait =
        asked_wait.map_or_else(|| runlines_llm::backoff(*tries), |wait| wait.min(patience.timeout));
    tokio::time::sleep(wait).await;
    *tries += 1;
    meter.admit_turn().await
}

pub(super) fn timed_out(limit: Duration) -> String {
    format!("no answer in {limit:?}; raise --per-turn-timeout-seconds if it needs longer")
}
