//! Keeping a captured request within the budget, and counting what it cost.

use std::sync::Arc;

use runlines_core::Spend;
use runlines_llm::wire::read_bill;
use runlines_llm::{long_reply_to, price_of};

use super::agent_request::AgentRequest;
use crate::calls::{KeyHasher, Planned, TrialLimits};
use crate::event::Party;
use crate::trial::Halt;

/// A captured call that was admitted. Dropped unsettled, it was not billed.
pub(super) struct Charge {
    limits: Arc<TrialLimits>,
    id: u64,
}

/// What the server took for `request`, by as much of the reply as came.
pub(super) fn bill(request: &AgentRequest, reply: &[u8], in_headers: Option<f64>) -> Option<Spend> {
    read_bill(request.format(), reply, |usage, reported| {
        reported.or(in_headers).or_else(|| price_of(request.model.as_deref()?, usage?))
    })
}

impl Charge {
    /// Waits until the budget has room for `request`.
    pub(super) async fn new(
        request: &AgentRequest,
        limits: &Arc<TrialLimits>,
    ) -> Result<Self, Halt> {
        let plan = || {
            let (model, bytes) = (&request.model, request.body.len() as u64);
            let long = long_reply_to(bytes, request.output_cap);
            let listed_usd = model.as_ref().and_then(|m| price_of(m, long)).unwrap_or_default();
            Planned { kind: KeyHasher::of(model).0, bytes, listed_usd, ..Planned::default() }
        };
        Ok(Self { id: limits.reserve_captured(plan).await?, limits: Arc::clone(limits) })
    }

    /// For a chat reply that the journal has, cost and all.
    pub(super) fn settle_kept(self, spend: Spend) {
        self.limits.take_captured(self.id).into_iter().for_each(|reserved| reserved.settle(spend));
    }

    /// For any other reply. After its turn's end, the call is already counted.
    pub(super) fn settle(self, spend: Spend, is_whole: bool) -> Result<(), Halt> {
        let Some(reserved) = self.limits.take_captured(self.id) else { return Ok(()) };
        if is_whole {
            reserved.settle(spend)
        } else {
            reserved.settle_failed(spend)
        }
        self.limits.note_billed(Party::Target, spend)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.limits.take_captured(self.id);
    }
}
