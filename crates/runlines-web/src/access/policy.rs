//! The one layer that every request passes.

use std::sync::Arc;

use axum::Json;
use axum::extract::ws::{CloseFrame, Message, WebSocketUpgrade, close_code};
use axum::extract::{FromRequest, Request, State};
use axum::http::header::{ACCEPT, HOST, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::json;

use super::{Places, Tokens};

const SAFETY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
         img-src 'self' data:; media-src data:; connect-src 'self'; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

pub(crate) struct Policy {
    pub(crate) places: Places,
    pub(crate) tokens: Tokens,
}

pub(crate) async fn admit(
    State(policy): State<Arc<Policy>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match policy.intercept(&request) {
        Some(refusal) if refusal.status().is_client_error() => as_closed(request, refusal).await,
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Policy {
    /// The answer to a request that is to reach no route.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let host = header(request, HOST).unwrap_or_default();
        if !self.places.allows_host(host) {
            return Some(foreign("Host"));
        }
        if header(request, ORIGIN).is_some_and(|origin| !self.places.allows_origin(origin, host)) {
            return Some(foreign("Origin"));
        }
        let wants_page = header(request, ACCEPT).is_some_and(|accept| accept.contains("text/html"));
        let opens_page = wants_page && request.method() == Method::GET;
        if self.tokens.in_query(request) {
            // The token moves to a cookie, so that a link copied from the address bar lacks it.
            let onward = Redirect::to(&without_token(request.uri()));
            return opens_page
                .then(|| ([(SET_COOKIE, self.tokens.cookie())], onward).into_response());
        }
        (!self.tokens.in_headers(request)).then(|| unauthorized(wants_page))
    }
}

/// A page cannot see why a WebSocket's handshake failed, so that is told in a close frame.
async fn as_closed(request: Request, refusal: Response) -> Response {
    let Ok(upgrade) = WebSocketUpgrade::from_request(request, &()).await else { return refusal };
    let reason = refusal.status().canonical_reason().unwrap_or_default().into();
    upgrade.on_upgrade(|mut socket| async move {
        let close = CloseFrame { code: close_code::POLICY, reason };
        let _ = socket.send(Message::Close(Some(close))).await;
    })
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn foreign(header: &str) -> Response {
    let error = format!("this {header} is not allowed; to allow it, set RUNLINES_ALLOWED_ORIGINS");
    (StatusCode::FORBIDDEN, Json(json!({"error": error}))).into_response()
}

fn unauthorized(wants_page: bool) -> Response {
    let error = "the token is missing or wrong; send it in x-pyharness-token or as a bearer token";
    let body = match wants_page {
        true => Html(include_str!("../../assets/token.html")).into_response(),
        false => Json(json!({"error": error})).into_response(),
    };
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response()
}

fn without_token(uri: &Uri) -> String {
    // Two slashes at the start would name another site.
    let path = uri.path().trim_start_matches(['/', '\\']);
    let pairs = uri.query().unwrap_or_default().split('&');
    match pairs.filter(|pair| !pair.starts_with("token=")).collect::<Vec<_>>().join("&") {
        rest if rest.is_empty() => format!("/{path}"),
        rest => format!("/{path}?{rest}"),
    }
}
