//! A call that belongs to no turn, as when an agent embeds its documents at import.

use std::sync::Mutex;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use runlines_core::{Spend, locked};
use runlines_llm::cost_in_headers;

use super::agent_request::AgentRequest;
use super::charge::bill;
use super::forward::{Destination, unrecorded};
use super::reply_body::MAX_BODY_BYTES;

/// Adds its cost to `spent`.
pub(super) async fn forward(
    request: &AgentRequest,
    destination: &Destination,
    spent: &Mutex<Spend>,
) -> Response {
    let response = destination.send(request).await.map(unrecorded).into_response();
    if !request.is_billed() || !response.status().is_success() {
        return response;
    }
    let (parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, MAX_BODY_BYTES).await.ok();
    let spend = bill(request, body.as_deref().unwrap_or_default(), cost_in_headers(&parts.headers));
    *locked(spent) += spend.unwrap_or_default();
    body.map(|body| (parts, body)).ok_or(StatusCode::BAD_GATEWAY).into_response()
}
