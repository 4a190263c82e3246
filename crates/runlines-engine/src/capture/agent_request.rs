//! A request that reached the proxy, and what kind of call it is.

use axum::http::{HeaderMap, Method};
use bytes::Bytes;
use runlines_core::env::names_a_secret;
use runlines_llm::wire::{Format, model_in_path};
use serde::Deserialize;
use serde_json::Value;

/// Paths at which no model can say anything or call a tool, and that may be billed.
#[rustfmt::skip]
const WITHOUT_CHAT: &[&str] = &[
    "/embeddings", "/api/embed", ":embedContent", ":batchEmbedContents", "-embed-", ".embed-",
    "/rerank", "/audio/", "/images/", "/files", "/uploads", "/vector_stores", "/conversations",
    "/cachedContents", "/guardrail/", "/tokenize",
];
/// Requests that name a model and cost nothing.
#[rustfmt::skip]
const FREE: &[&str] = &[
    "/count_tokens", "/input_tokens", "/count-tokens", ":countTokens", "/moderations", "/api/show",
    "/api/pull",
];

pub(super) struct AgentRequest {
    pub(super) method: Method,
    /// Below the provider's address, and without any key in its query.
    pub(super) path: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    /// As `price_of` takes it.
    pub(super) model: Option<String>,
    pub(super) output_cap: Option<u64>,
}

/// What a body says of its cost, in any format.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    model: Option<String>,
    max_tokens: Option<f64>,
    max_completion_tokens: Option<f64>,
    max_output_tokens: Option<f64>,
    #[serde(rename = "inferenceConfig", alias = "generationConfig")]
    config: Value,
}

impl AgentRequest {
    pub(super) fn new(method: Method, path: &str, headers: HeaderMap, body: Bytes) -> Self {
        let settings: Settings = serde_json::from_slice(&body).unwrap_or_default();
        let in_config = ["maxTokens", "maxOutputTokens"].map(|key| settings.config[key].as_f64());
        let caps =
            [settings.max_tokens, settings.max_completion_tokens, settings.max_output_tokens];
        let output_cap = caps.into_iter().chain(in_config).flatten().next().map(|cap| cap as u64);
        let (path, model) = (without_keys(path), model_in_path(path).or(settings.model));
        Self { method, path, headers, body, model, output_cap }
    }

    pub(super) fn route(&self) -> &str {
        self.path.split('?').next().unwrap_or_default()
    }

    /// `None` unless it is a chat call.
    pub(super) fn format(&self) -> Option<Format> {
        Format::of_path(&self.path).filter(|_| self.method == Method::POST)
    }

    pub(super) fn may_be_chat(&self) -> bool {
        self.method == Method::POST && !self.is_at(WITHOUT_CHAT) && !self.is_at(FREE)
    }

    pub(super) fn is_for_embeddings(&self) -> bool {
        self.route().to_ascii_lowercase().contains("embed")
    }

    pub(super) fn is_billed(&self) -> bool {
        // Sound and images are sent as forms.
        let is_work =
            self.model.is_some() || self.is_at(&["/audio/", "/images/"]) || self.format().is_some();
        self.method == Method::POST && is_work && !self.is_at(FREE)
    }

    /// Libraries ask about a model once in each process, and so not in the same trial every time.
    pub(super) fn is_model_lookup(&self) -> bool {
        self.is_at(&["/api/show", "/api/tags"])
            || (self.method == Method::GET && self.is_at(&["/models"]))
    }

    /// The OpenAI Agents SDK sends these from a thread of its own, at any time.
    pub(super) fn is_trace_upload(&self) -> bool {
        self.route().ends_with("/traces/ingest")
    }

    fn is_at(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.route().contains(part))
    }
}

/// Gemini takes its key in the query. It must not be stored, and a replay has another.
fn without_keys(path: &str) -> String {
    let Some((route, query)) = path.split_once('?') else { return path.to_owned() };
    let is_kept = |pair: &&str| !names_a_secret(pair.split('=').next().unwrap_or_default());
    match query.split('&').filter(is_kept).collect::<Vec<_>>().join("&") {
        kept if kept.is_empty() => route.to_owned(),
        kept => format!("{route}?{kept}"),
    }
}
