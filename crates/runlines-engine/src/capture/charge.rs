//! Holding a captured request to the budget, and counting what it cost.

use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use runlines_core::{Spend, locked};
use runlines_llm::wire::{api_of_path, read_bill};
use runlines_llm::{cost_in_headers, long_reply_to, price_of};
use serde::Deserialize;

use super::MAX_BODY_BYTES;
use super::relay::{Outgoing, relay};
use crate::calls::{KeyHasher, Meter, Planned};
use crate::event::{Event, Party};
use crate::trial::Halt;

/// Requests that name a model and cost nothing.
const FREE_PATHS: [&str; 3] = ["/count_tokens", "/input_tokens", "/moderations"];

/// What a request for a model's work says of its cost, whatever the endpoint.
#[derive(Default, Deserialize)]
pub(super) struct PaidRequest {
    model: Option<String>,
    max_tokens: Option<f64>,
    max_completion_tokens: Option<f64>,
    max_output_tokens: Option<f64>,
}

/// A captured call that was admitted. Dropped unsettled, it was not billed.
pub(super) struct Charge {
    meter: Arc<Meter>,
    id: u64,
}

/// Forwards a call that belongs to no turn, as one at import, and adds its cost to `spent`.
pub(super) async fn relay_between_turns(outgoing: Outgoing, spent: &Mutex<Spend>) -> Response {
    let (paid, path) = (PaidRequest::of(&outgoing), outgoing.path.clone());
    let response = relay(None, outgoing).await;
    let Some(paid) = paid.filter(|_| response.status().is_success()) else { return response };
    let (parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, MAX_BODY_BYTES).await.ok();
    let spend =
        paid.spend(&path, body.as_deref().unwrap_or_default(), cost_in_headers(&parts.headers));
    *locked(spent) += spend.unwrap_or_default();
    body.map(|body| (parts, body)).ok_or(StatusCode::BAD_GATEWAY).into_response()
}

impl PaidRequest {
    /// `None` for a request that is not billed, such as for a list of models.
    pub(super) fn of(outgoing: &Outgoing) -> Option<Self> {
        let path = outgoing.path.split('?').next().unwrap_or_default();
        if outgoing.method != Method::POST || FREE_PATHS.iter().any(|free| path.ends_with(free)) {
            return None;
        }
        let request: Self = serde_json::from_slice(&outgoing.body).unwrap_or_default();
        // Sound and images are sent as forms.
        let is_media = path.contains("/audio/") || path.contains("/images/");
        (request.model.is_some() || is_media || api_of_path(path).is_some()).then_some(request)
    }

    /// What the server took for it, by as much of the reply as came.
    pub(super) fn spend(&self, path: &str, reply: &[u8], in_headers: Option<f64>) -> Option<Spend> {
        read_bill(api_of_path(path), reply, |usage, reported| {
            reported.or(in_headers).or_else(|| price_of(self.model.as_deref()?, usage?))
        })
    }

    /// Waits until the budget has room for it.
    pub(super) async fn charge(&self, meter: &Arc<Meter>, bytes: usize) -> Result<Charge, Halt> {
        let plan = || {
            let cap = self.max_tokens.or(self.max_completion_tokens).or(self.max_output_tokens);
            let long = long_reply_to(bytes as u64, cap.map(|cap| cap as u64));
            Planned {
                kind: KeyHasher::of(&self.model).0,
                bytes: bytes as u64,
                listed_usd: self.model.as_ref().and_then(|m| price_of(m, long)).unwrap_or_default(),
                ..Planned::default()
            }
        };
        Ok(Charge { id: meter.reserve_captured(plan).await?, meter: meter.clone() })
    }
}

impl Charge {
    /// For a chat reply that the journal has, cost and all.
    pub(super) fn settle_kept(self, spend: Spend) {
        self.meter.take_captured(self.id).into_iter().for_each(|held| held.settle(spend));
    }

    /// For any other reply. After its turn's end, the call is already counted.
    pub(super) fn settle(self, spend: Spend, is_whole: bool) -> Result<(), Halt> {
        let Some(held) = self.meter.take_captured(self.id) else { return Ok(()) };
        if is_whole {
            held.settle(spend)
        } else {
            held.settle_failed(spend)
        }
        Ok(self.meter.recorder.note(Event::Billed { party: Party::Target, spend })?)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.meter.take_captured(self.id);
    }
}
