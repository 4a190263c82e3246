//! What goes into a model call, and what comes out.

use std::pin::Pin;
use std::time::Duration;

use runlines_core::{Coverage, Message, Spend, ToolSpec, Usage, is_default};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub output: Option<&'a OutputSchema>,
    /// `None` for the agent under test, which is sent nothing that its own code would not send.
    pub cache: Option<CachePlan<'a>>,
}

/// What later requests will have in common with this one, beside its system prompt. It changes no
/// text. A provider that must be told what to cache charges for that, so only these parts are marked.
#[derive(Clone, Copy, Debug)]
pub struct CachePlan<'a> {
    /// How many bytes at the start of the system prompt also begin other system prompts.
    pub shared_start: usize,
    pub last_message: LastMessage<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum LastMessage<'a> {
    Differs,
    /// The next request adds messages after it.
    Stays,
    /// The next request inserts text at the last of these byte offsets, as earlier ones did at the
    /// others.
    Grows(&'a [usize]),
}

impl<'a> Request<'a> {
    pub fn new(messages: &'a [Message]) -> Self {
        Self { messages, tools: &[], output: None, cache: None }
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
    /// Partial if it had a part, item or event that could not be read.
    #[serde(default = "complete", skip_serializing_if = "Coverage::is_complete")]
    pub coverage: Coverage,
}

fn complete() -> Coverage {
    Coverage::COMPLETE
}

impl Reply {
    /// A whole reply that no server counted.
    pub fn of(message: Message) -> Self {
        let (finish, coverage) = (Finish::Stop, Coverage::COMPLETE);
        Self { message, finish, usage: None, cost_usd: None, model: None, coverage }
    }

    /// Why it is no whole answer.
    pub fn flaw(&self) -> Option<String> {
        match self.finish {
            Finish::Broken => self.coverage.words.why_partial().map(str::to_owned),
            finish => finish.flaw().map(str::to_owned),
        }
    }
}

/// Why a reply ended. Tool calls are told by their presence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Stop,
    Length,
    /// The model declined, in words of its own.
    Refusal,
    /// The provider stopped it.
    Filtered,
    /// An error came after a part of it.
    Broken,
}

impl Finish {
    /// What a finish reason means, in any provider's spelling. `None` if it is not known.
    pub fn of_reason(reason: &str) -> Option<Self> {
        let reason = reason.to_ascii_lowercase().replace(['-', ' '], "_");
        Some(match reason.as_str() {
            "stop" | "end_turn" | "stop_sequence" | "completed" | "complete" | "end" | "eos"
            | "eos_token" | "done" | "tool_calls" | "tool_call" | "tool_use" | "function_call" => {
                Self::Stop
            }
            "length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_length"
            | "incomplete"
            | "repetition"
            | "pause_turn"
            | "model_context_window_exceeded" => Self::Length,
            "content_filter"
            | "content_filtered"
            | "refusal"
            | "safety"
            | "recitation"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "sensitive"
            | "language"
            | "image_safety"
            | "image_prohibited_content"
            | "model_armor"
            | "guardrail_intervened" => Self::Filtered,
            "abort"
            | "aborted"
            | "cancelled"
            | "canceled"
            | "timeout"
            | "queued"
            | "in_progress"
            | "unexpected_tool_call"
            | "too_many_tool_calls"
            | "missing_thought_signature"
            | "insufficient_system_resource" => Self::Broken,
            _ if ["error", "fail", "malformed"].iter().any(|word| reason.contains(word)) => {
                Self::Broken
            }
            _ => return None,
        })
    }

    /// Why a reply that ends so is no whole answer.
    pub fn flaw(self) -> Option<&'static str> {
        match self {
            Self::Stop | Self::Refusal => None,
            Self::Length => Some("the reply was cut off at the output cap; raise `max_tokens`"),
            Self::Filtered => Some("the reply was stopped by a content filter"),
            Self::Broken => Some("the reply ended in an error"),
        }
    }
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

    /// Awaited before each attempt. `false` cancels the call.
    fn admit(&self) -> Option<Pin<Box<dyn Future<Output = bool> + Send + '_>>> {
        None
    }

    /// The server took an attempt whose cost no [`Reply`] gives: one that timed out, was cut off or
    /// could not be read, or one for embeddings.
    fn billed(&self, _spend: Spend) {}

    fn retry(&self, _error: &CallError, _wait: Duration) {}

    /// Whether a reply that breaks off is wanted as far as it came, in place of another attempt.
    /// A user of the agent under test would have read that much.
    fn takes_broken_replies(&self) -> bool {
        false
    }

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
