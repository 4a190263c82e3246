//! What the targets share: the conversation as they get it, and how a turn is tried again.

use std::time::Duration;

use runlines_core::trace::Trace;
use runlines_core::{Message, Spend};
use serde_json::{Value, json};

use crate::event::{Event, Party};
use crate::trial::{Halt, LiveTrial, TrialRecord};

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

/// Waits before another try at the turn, or gives `error` when the retries are used up.
pub(super) async fn pause_or_give_up(
    live: &LiveTrial,
    tries: &mut u32,
    error: String,
    asked_wait: Option<Duration>,
) -> Result<(), Halt> {
    let patience = live.limits.patience(Party::Target);
    if *tries >= patience.max_retries {
        return Err(Halt::error(Party::Target, error));
    }
    live.recorder.note(Event::Retried { party: Party::Target, error })?;
    let wait =
        asked_wait.map_or_else(|| runlines_llm::backoff(*tries), |wait| wait.min(patience.timeout));
    tokio::time::sleep(wait).await;
    *tries += 1;
    live.limits.admit_turn().await
}

pub(super) fn timed_out(limit: Duration) -> String {
    format!("no answer in {limit:?}; raise --per-turn-timeout-seconds if it needs longer")
}
