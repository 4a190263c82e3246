use std::time::Duration;

use runlines_core::Coverage;
use runlines_core::trace::Trace;
use runlines_import::{RawSpan, hang_from, trace_of};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::event::Event;
use crate::target::{join_spans, reported_spend};

/// Spans that look whole may still have a sibling on its way.
const QUIET: Duration = Duration::from_millis(200);
const MOST_SPANS: usize = 100_000;

/// The spans of one trial that no turn has taken yet.
pub(crate) struct Inbox {
    pub(super) trace_id: String,
    span_id: String,
    wait: Duration,
    spans: watch::Sender<Vec<RawSpan>>,
}

impl Inbox {
    pub(super) fn new(wait: Duration) -> Self {
        let trace_id = format!("{:032x}", fastrand::u128(1..));
        let span_id = format!("{:016x}", fastrand::u64(1..));
        Self { trace_id, span_id, wait, spans: watch::Sender::default() }
    }

    pub(crate) fn traceparent(&self) -> String {
        format!("00-{}-{}-01", self.trace_id, self.span_id)
    }

    pub(super) fn deliver(&self, spans: Vec<RawSpan>) {
        self.spans.send_modify(|kept| kept.extend(spans.into_iter().take(MOST_SPANS - kept.len())));
    }

    /// Waits for the spans of the turn that `said` ends, and adds what they show.
    pub(crate) async fn complete(&self, said: &mut Event) {
        let Event::TargetSaid { message, trace: own, reported, .. } = said else { return };
        let mut sent = self.take_turn(&message.closing_text()).await;
        if own.total_llm_calls.is_none() && reported.is_none() && own.seen_spend().calls == 0 {
            *reported = reported_spend(&sent);
        }
        // Spans have the finer structure, unless the target gave named spans of its own.
        if own.spans.iter().all(|span| span.name.is_empty()) && !sent.spans.is_empty() {
            std::mem::swap(&mut own.spans, &mut sent.spans);
        }
        join_spans(&mut own.spans, sent.spans);
        own.coverage.tool_calls.or(&sent.coverage.tool_calls);
        if !own.coverage.usage.is_complete() {
            own.coverage.usage.or(&sent.coverage.usage);
        }
        own.total_llm_calls = own.total_llm_calls.or(sent.total_llm_calls);
        own.total_tokens = own.total_tokens.or(sent.total_tokens);
        own.total_cost_usd = own.total_cost_usd.or(sent.total_cost_usd);
        own.other_text.extend(sent.other_text);
        own.target_error = own.target_error.take().or(sent.target_error);
    }

    /// Spans with a gap prove neither a total nor that a tool was not called.
    async fn take_turn(&self, reply: &str) -> Trace {
        let is_whole = |spans: &Vec<_>| spans.len() < MOST_SPANS && hang_from(spans, &self.span_id);
        let mut arrivals = self.spans.subscribe();
        let settle = async {
            while arrivals.wait_for(is_whole).await.is_ok() {
                if timeout(QUIET, arrivals.changed()).await.is_err() {
                    break;
                }
            }
        };
        let _ = timeout(self.wait, settle).await;
        let spans = self.spans.send_replace(Vec::new());
        let trace = trace_of(&spans, reply);
        let why = match spans.len() {
            _ if is_whole(&spans) => return trace,
            0 => "no span of the turn arrived; pass `traceparent` on, and flush the exporter",
            _ => "a span of the turn did not arrive; flush the exporter at the end of each turn",
        };
        Trace::new(trace.spans, Coverage::words_only(why))
    }
}
