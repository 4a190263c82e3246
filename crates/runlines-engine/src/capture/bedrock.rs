//! An AWS signature covers the address, so a call that the proxy forwards needs a new one.

use axum::http::HeaderValue;
use axum::http::header::AUTHORIZATION;
use reqwest::Request;
use runlines_core::env::Env;
use runlines_llm::aws::{self, AccessKey, Signature};

const OTHER_KEY: &str = "the agent signs its Bedrock calls with another key than the one in \
    AWS_ACCESS_KEY_ID, so runlines cannot sign them again; export that key, or set `capture: false`";

pub(super) enum BedrockAccess {
    ApiKey(String),
    AccessKey(AccessKey),
}

impl BedrockAccess {
    pub(super) fn of(env: &Env) -> Option<Self> {
        let api_key = env.get(aws::TOKEN_VARIABLE).map(|key| Self::ApiKey(key.trim().into()));
        api_key.or_else(|| AccessKey::of(env).map(Self::AccessKey))
    }

    /// A request without a signature is left as it is.
    pub(super) fn authorize(&self, request: &mut Request) -> Result<(), String> {
        let Some(signature) = Signature::of(request.headers()) else { return Ok(()) };
        match self {
            Self::ApiKey(key) => {
                let mut value = HeaderValue::try_from(format!("Bearer {key}")).map_err(|_| {
                    format!("{} has a character that HTTP does not allow", aws::TOKEN_VARIABLE)
                })?;
                value.set_sensitive(true);
                aws::remove_signature(request.headers_mut());
                request.headers_mut().insert(AUTHORIZATION, value);
                Ok(())
            }
            // The call must not be made as someone else.
            Self::AccessKey(key) if key.id() != signature.key_id => Err(OTHER_KEY.into()),
            Self::AccessKey(key) => {
                let region = signature.region.to_owned();
                key.sign(request, &region)
            }
        }
    }
}

/// boto3 sends a Bedrock API key only over HTTPS. So the agent signs its calls, with a made-up
/// access key if it has none, and the proxy adds the API key.
pub(super) fn without_api_key(env: &Env) -> Env {
    if env.get(aws::TOKEN_VARIABLE).is_none() {
        return env.clone();
    }
    let can_sign = AccessKey::of(env).is_some() || env.get("AWS_PROFILE").is_some();
    let made_up =
        aws::KEY_VARIABLES[..2].iter().filter(|_| !can_sign).map(|name| (*name, "runlines"));
    env.iter().filter(|(name, _)| *name != aws::TOKEN_VARIABLE).chain(made_up).collect()
}
