use std::time::Duration;

use runlines_core::trace::Trace;
use runlines_import::{RawSpan, hang_from, trace_of};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::event::Event;
use crate::target::reported_spend;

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
        let Event::TargetSaid { trace: own, reported, .. } = said else { return };
        let sent = self.take_turn().await;
        if own.total_llm_calls.is_none() && reported.is_none() {
            *reported = reported_spend(&sent);
        }
        let shows_more = sent.tool_calls().count() >= own.tool_calls().count()
            && (sent.tools_observed() || !own.tools_observed());
        if shows_more && !sent.spans.is_empty() {
            (own.spans, own.coverage) = (sent.spans, sent.coverage);
        }
        own.total_llm_calls = own.total_llm_calls.or(sent.total_llm_calls);
        own.total_tokens = own.total_tokens.or(sent.total_tokens);
        own.total_cost_usd = own.total_cost_usd.or(sent.total_cost_usd);
    }

    /// Spans with a gap prove neither a total nor that a tool was not called.
    async fn take_turn(&self) -> Trace {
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
        let trace = trace_of(&spans);
        if is_whole(&spans) { trace } else { Trace { spans: trace.spans, ..Trace::words_only() } }
    }
}
