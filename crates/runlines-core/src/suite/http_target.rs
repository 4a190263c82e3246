//! The settings of an `http` target, as a suite writes them and as a run stores them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::target_facts::{
    BadSetting, ReplaySupport, SecretPlace, SpanDelivery, Spending, TargetFacts,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpTarget {
    /// It, the headers and the body may contain `{{ message }}`, `{{ messages }}`,
    /// `{{ session_id }}` and `{{ vars.NAME }}`.
    pub url: String,
    /// POST by default.
    #[serde(default)]
    pub method: String,
    /// Values may contain `${NAME}`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// The JSON to send.
    pub body: Option<Value>,
    /// A dotted path to the answer in the JSON reply, or in each SSE event.
    pub reply: Option<String>,
    /// A dotted path to the session id in the reply, or `header:NAME`.
    pub session_id: Option<String>,
    /// A dotted path to the list of tool calls in the reply.
    pub tool_calls: Option<String>,
    /// The same as `target.stateful`. True by default if a session id is used.
    pub stateful: Option<bool>,
}

impl HttpTarget {
    /// Checks what a suite wrote, and fills in the defaults.
    pub(super) fn resolved(mut self, stateful: Option<bool>) -> Result<Self, BadSetting> {
        if !["http://", "https://", "${"].iter().any(|start| self.url.starts_with(start)) {
            let message = "`url` must start with http://, https:// or ${NAME}";
            return Err(BadSetting::new("url", message));
        }
        self.method =
            if self.method.is_empty() { "POST".into() } else { self.method.to_uppercase() };
        if !["GET", "POST", "PUT", "PATCH"].contains(&self.method.as_str()) {
            return Err(BadSetting::new("method", "`method` must be GET, POST, PUT or PATCH"));
        }
        let has_session = self.sends("session_id") || self.session_id.is_some();
        self.stateful = self.stateful.or(stateful).or(Some(has_session));
        Ok(self)
    }

    pub fn keeps_state(&self) -> bool {
        self.stateful == Some(true)
    }

    /// Whether the request contains `{{ name }}`.
    fn sends(&self, name: &str) -> bool {
        let request = serde_json::json!([self.url, self.headers, self.body]).to_string();
        let mut placeholders = request.split("{{").skip(1).filter_map(|rest| rest.split_once("}}"));
        placeholders.any(|(inner, _)| inner.trim() == name)
    }

    pub(super) fn facts(&self) -> TargetFacts<'_> {
        let request = [SecretPlace::Url(&self.url), SecretPlace::Headers(&self.headers)];
        TargetFacts {
            name: "an HTTP endpoint",
            keeps_state: self.keeps_state(),
            secret_places: self.body.iter().map(SecretPlace::Json).chain(request).collect(),
            replay: ReplaySupport::Live,
            spending: Spending::ByRequest,
            spans: SpanDelivery::UsualPort,
            when_ready: Some(format!("{} (not called)", self.url)),
        }
    }
}
