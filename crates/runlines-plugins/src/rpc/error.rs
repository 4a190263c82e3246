use std::time::Duration;

use reqwest::StatusCode;
use runlines_core::env::UnsetVariable;
use runlines_core::text::{text_of, with_causes};
use serde_json::Value;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum RpcError {
    /// The other side answered with a JSON-RPC error.
    #[error("{message}")]
    Answered { code: i64, message: String },
    #[error("HTTP {status}{detail}")]
    Status { status: StatusCode, detail: String },
    /// The server no longer knows the session, so it did not run the request.
    #[error("the server has forgotten the session")]
    Expired,
    #[error("{0}")]
    Ended(String),
    #[error("no answer in {} seconds", .0.as_secs())]
    Silent(Duration),
    #[error("{0}")]
    Other(String),
}

impl RpcError {
    pub(super) fn answered(error: &Value) -> Self {
        let message = text_of(error.get("message").unwrap_or(error));
        Self::Answered { code: error["code"].as_i64().unwrap_or_default(), message }
    }

    /// Whether the address may serve the other HTTP transport.
    pub(crate) fn suggests_another_transport(&self) -> bool {
        matches!(self, Self::Status { status, .. } if matches!(status.as_u16(), 400 | 404..=406))
    }
}

impl From<reqwest::Error> for RpcError {
    /// An address may contain a key, so it is left out.
    fn from(error: reqwest::Error) -> Self {
        Self::Other(with_causes(&error.without_url()))
    }
}

impl From<serde_json::Error> for RpcError {
    fn from(error: serde_json::Error) -> Self {
        Self::Other(format!("its answer cannot be read: {error}"))
    }
}

impl From<UnsetVariable> for RpcError {
    fn from(error: UnsetVariable) -> Self {
        Self::Other(format!("{error}\nhint: export it, or put it in .env"))
    }
}
