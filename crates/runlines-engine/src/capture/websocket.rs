//! A WebSocket is passed through unread.

use axum::http::header::{CONNECTION, UPGRADE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::agent_request::AgentRequest;
use super::forward::{Destination, passed, unrecorded};
use super::tap::Slot;

pub(super) fn is_handshake(headers: &HeaderMap) -> bool {
    headers.get(UPGRADE).is_some_and(|kind| kind.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// `slot` knows of the connection for as long as it is open.
pub(super) async fn pass_through(
    request: &AgentRequest,
    destination: &Destination,
    agent: OnUpgrade,
    slot: &Slot,
) -> Response {
    let mut headers = passed(&request.headers);
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    let reply = match destination.send_with(request, headers).await {
        Ok(reply) if reply.status() == StatusCode::SWITCHING_PROTOCOLS => reply,
        refused => return refused.map(unrecorded).into_response(),
    };
    let (head, open) = ((reply.status(), reply.headers().clone()), slot.open_socket());
    tokio::spawn(async move {
        if let (Ok(agent), Ok(mut provider)) = tokio::join!(agent, reply.upgrade()) {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(agent), &mut provider).await;
        }
        drop(open);
    });
    (head.0, head.1, axum::body::Body::empty()).into_response()
}
