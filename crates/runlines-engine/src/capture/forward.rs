//! Sending an agent's request on to its provider.

use std::sync::Arc;

use axum::http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use reqwest::Url;
use runlines_core::text::with_causes;
use serde_json::json;

use super::agent_request::AgentRequest;
use super::bedrock::BedrockAccess;

/// Google's SDK sends a file to the path in this header, but at the proxy's host.
const UPLOAD_URL: &str = "x-goog-upload-url";

/// Where one request goes.
pub(super) struct Destination {
    pub(super) client: reqwest::Client,
    pub(super) url: Url,
    /// The variable that led the agent to the proxy, and the address that it has.
    pub(super) variable: &'static str,
    pub(super) proxy_url: String,
    pub(super) bedrock: Option<Arc<BedrockAccess>>,
}

pub(super) enum SendError {
    /// No other try will work either.
    Unsigned(String),
    Unreachable(String),
}

impl Destination {
    pub(super) async fn send(
        &self,
        request: &AgentRequest,
    ) -> Result<reqwest::Response, SendError> {
        self.send_with(request, passed(&request.headers)).await
    }

    pub(super) async fn send_with(
        &self,
        request: &AgentRequest,
        headers: HeaderMap,
    ) -> Result<reqwest::Response, SendError> {
        let mut outgoing = reqwest::Request::new(request.method.clone(), self.url.clone());
        *outgoing.headers_mut() = headers;
        *outgoing.body_mut() = Some(request.body.clone().into());
        if let Some(access) = &self.bedrock {
            access.authorize(&mut outgoing).map_err(SendError::Unsigned)?;
        }
        let sent = self.client.execute(outgoing).await;
        let mut reply = sent.map_err(|e| SendError::Unreachable(with_causes(&e.without_url())))?;
        let upload = reply.headers().get(UPLOAD_URL).and_then(|url| url.to_str().ok());
        let origin = self.url.origin().ascii_serialization();
        let through_proxy = upload
            .and_then(|url| url.strip_prefix(&origin))
            .and_then(|path| format!("{}{path}", self.proxy_url).try_into().ok());
        if let Some(url) = through_proxy {
            reply.headers_mut().insert(UPLOAD_URL, url);
        }
        Ok(reply)
    }
}

impl IntoResponse for SendError {
    fn into_response(self) -> Response {
        match self {
            Self::Unsigned(why) => refusal(StatusCode::BAD_REQUEST, &why),
            Self::Unreachable(why) => {
                let body = error_body(&format!("runlines cannot reach the model: {why}"));
                (StatusCode::BAD_GATEWAY, body).into_response()
            }
        }
    }
}

/// An error that SDKs do not retry.
pub(super) fn refusal(status: StatusCode, message: &str) -> Response {
    (status, [("x-should-retry", "false")], error_body(message)).into_response()
}

/// AWS's SDKs read the outer `message`, and the others the inner.
fn error_body(message: &str) -> impl IntoResponse + use<> {
    let error = json!({"type": "runlines", "message": message});
    axum::Json(json!({"type": "error", "error": error, "message": message}))
}

/// The reply as it comes, with nothing recorded.
pub(super) fn unrecorded(reply: reqwest::Response) -> Response {
    let (status, headers) = (reply.status(), passed(reply.headers()));
    (status, headers, axum::body::Body::from_stream(reply.bytes_stream())).into_response()
}

/// The headers that are not about one connection. Replies are asked for uncompressed.
pub(super) fn passed(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    for name in [HOST, CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING, ACCEPT_ENCODING] {
        headers.remove(name);
    }
    headers
}
