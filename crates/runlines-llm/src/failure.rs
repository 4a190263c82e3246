//! What a failed attempt means.

use std::error::Error;
use std::time::Duration;

use reqwest::header::HeaderMap;
use runlines_core::env::Secrets;
use runlines_core::text::excerpt;
use serde_json::Value;

use crate::retry::{retry_after, seconds};

/// Only this much of an error's body is read.
pub(crate) const MOST_ERROR_BYTES: usize = 64 << 10;

const BAD_KEY: [&str; 5] = [
    "invalid_api_key",
    "api_key_invalid",
    "api key not valid",
    "valid api key",
    "authentication_error",
];
const SPENT: [&str; 10] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "budget_exceeded",
    "credit balance is too low",
    "api usage limits",
    "spend limit",
    "billing_error",
    "insufficient balance",
];
const NO_MODEL: [&str; 6] = [
    "model_not_found",
    "model identifier is invalid",
    "deploymentnotfound",
    "not a valid model",
    "invalid model name",
    "model not exist",
];
const TOO_LONG: [&str; 7] = [
    "context_length_exceeded",
    "input is too long",
    "maximum context length",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "exceed_context_size",
    "request too large",
];
const NEEDS_RESPONSES: [&str; 3] =
    ["use /v1/responses", "only supported in v1/responses", "use the responses api"];
const FILTERED: [&str; 4] = ["content_filter", "content_policy", "moderation", "flagged"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    BadKey,
    Spent,
    NotFound,
    Redirected,
    Certificate,
    TooLong,
    Filtered,
    Invalid,
    Oversized,
    SchemaIgnored,
    NeedsResponses,
    RateLimit,
    Unreachable,
    Timeout,
    Unwell,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) what: String,
    /// What the server asked for.
    pub(crate) wait: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(cause: Cause, what: impl Into<String>) -> Self {
        Self { cause, what: what.into(), wait: None }
    }

    pub(crate) fn malformed(what: impl std::fmt::Display) -> Self {
        Self::new(Cause::Unwell, format!("the reply cannot be read: {what}"))
    }

    pub(crate) fn of_transport(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &dyn Error), |&e| e.source()).last();
        let root = root.map(ToString::to_string).unwrap_or_default();
        match error.is_connect() {
            true if root.contains("certificate") => Self::new(Cause::Certificate, root),
            true => Self::new(Cause::Unreachable, format!("cannot connect: {root}")),
            false => Self::new(Cause::Unwell, format!("the connection broke: {root}")),
        }
    }

    pub(crate) fn of_status(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let text = || Value::from(String::from_utf8_lossy(body));
        let body = serde_json::from_slice(body).unwrap_or_else(|_| text());
        let body = body.get(0).unwrap_or(&body);
        let mut failure = Self::of_error(Some(status), body.get("error").unwrap_or(body));
        failure.wait = retry_after(headers).or(failure.wait);
        match (headers.get("x-should-retry").map(|value| value.as_bytes()), failure.cause) {
            (Some(b"false"), Cause::Unwell | Cause::RateLimit) => failure.cause = Cause::Invalid,
            (Some(b"true"), cause) if cause != Cause::RateLimit => failure.cause = Cause::Unwell,
            _ => {}
        }
        failure
    }

    /// An error object; without a status, one that came under HTTP 200.
    pub(crate) fn of_error(status: Option<u16>, error: &Value) -> Self {
        let said = error.as_str().or(error["message"].as_str()).or(error["detail"].as_str());
        let said = said.map_or_else(|| error.to_string(), str::to_owned);
        let what = match status {
            Some(status) => format!("HTTP {status}: {said}"),
            None => format!("an error under HTTP 200: {said}"),
        };
        let mut details = error["details"].as_array().into_iter().flatten();
        let wait = details.find_map(|d| seconds(d["retryDelay"].as_str()?.trim_end_matches('s')));
        Self {
            cause: cause_of(status.map(u64::from).or(error["code"].as_u64()), error),
            what,
            wait,
        }
    }

    /// Secrets are hidden before the text is cut, so that no half of one is left.
    pub(crate) fn line(&self, secrets: &Secrets) -> String {
        excerpt(&secrets.hide(&self.what), 400).trim_end_matches(['.', ':']).to_owned()
    }
}

/// Whether a reply leaves no doubt that the key is wrong. Gemini says so under 400, and Bedrock
/// under 403, which may also be about one model only.
pub fn is_refused_key(status: u16, body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body).to_lowercase();
    let phrases = ["api_key_invalid", "security token included in the request is"];
    status == 401 || (matches!(status, 400 | 403) && phrases.iter().any(|p| text.contains(p)))
}

fn cause_of(status: Option<u64>, error: &Value) -> Cause {
    let text = error.to_string().to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    match status {
        Some(300..400) => Cause::Redirected,
        Some(402) => Cause::Spent,
        Some(401) => Cause::BadKey,
        _ if says(&SPENT) => Cause::Spent,
        Some(429) if says(&["quotaid"]) && says(&["perday", "daily"]) => Cause::Spent,
        _ if says(&TOO_LONG) => Cause::TooLong,
        Some(429) => Cause::RateLimit,
        Some(501) => Cause::Invalid,
        Some(500) if says(&["parse tool call arguments"]) => Cause::Invalid,
        Some(408 | 409 | 500..600) => Cause::Unwell,
        Some(400 | 404) if says(&NEEDS_RESPONSES) => Cause::NeedsResponses,
        _ if says(&BAD_KEY) => Cause::BadKey,
        _ if says(&NO_MODEL) => Cause::NotFound,
        _ if says(&FILTERED) => Cause::Filtered,
        Some(403 | 407) => Cause::BadKey,
        Some(404 | 405) => Cause::NotFound,
        Some(413) => Cause::TooLong,
        Some(400..500) => Cause::Invalid,
        _ if says(&["rate_limit"]) => Cause::RateLimit,
        _ if says(&["invalid_request", "invalid_prompt"]) => Cause::Invalid,
        _ => Cause::Unwell,
    }
}
