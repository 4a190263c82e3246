//! What goes into a model call, and what comes out.

use std::pin::Pin;
use std::time::Duration;

use runlines_core::{Message, ToolSpec, Usage, is_default};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub output: Option<&'a OutputSchema>,
}

impl<'a> Request<'a> {
    pub fn new(messages: &'a [Message]) -> Self {
        Self { messages, tools: &[], output: None }
    }
}

/// A JSON Schema that the reply must follow.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputSchema {
    pub name: String,
    pub schema: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub message: Message,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finish: Finish,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// As the server named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// Why a reply ended. Tool calls are told by their presence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Stop,
    Length,
    Refusal,
}

#[derive(Clone, Debug)]
pub struct Completion {
    /// The exact bytes sent.
    pub request_body: String,
    pub reply: Reply,
    /// Of the attempt that succeeded.
    pub latency: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For each attempt's whole reply. Waiting for the rate limit is not counted.
    pub timeout: Duration,
    pub max_retries: u32,
}

/// Follows a call while it runs.
pub trait Watch: Send + Sync {
    /// A piece of the answer, when the model is set to stream. A retry starts the answer over.
    fn text(&self, _piece: &str) {}

    fn retry(&self, _error: &CallError, _wait: Duration) {}

    /// The `traceparent` header to send, if the server's spans are wanted.
    fn traceparent(&self) -> Option<String> {
        None
    }

    /// Where other processes share a limit of one request each `gap`: takes the next turn, and
    /// gives the wait for it.
    fn book(&self, _gap: Duration) -> Option<Pin<Box<dyn Future<Output = Duration> + Send + '_>>> {
        None
    }

    /// Asked while waiting and before each attempt, never during one.
    fn cancelled(&self) -> bool {
        false
    }
}

impl Watch for () {}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub kind: ErrorKind,
    /// One line, without secrets.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A bad key, an unknown model or a spent quota: no other call will work either.
    Fatal,
    /// This request will never work.
    Refused,
    /// The retries are used up.
    Transient,
    Cancelled,
}
