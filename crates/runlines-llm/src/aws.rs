//! Bedrock's address and credentials, for our own calls and for those that the proxy forwards.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use runlines_core::env::Env;

pub const TOKEN_VARIABLE: &str = "AWS_BEARER_TOKEN_BEDROCK";
pub const KEY_VARIABLES: [&str; 3] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
pub const REGION_VARIABLES: [&str; 3] = ["AWS_REGION", "AWS_DEFAULT_REGION", "AWS_REGION_NAME"];
const SIGNATURE_HEADERS: [&str; 4] =
    ["authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256"];

/// An access key from the environment.
#[derive(Clone)]
pub struct AccessKey(Credentials);

/// Who signed a request, and for where.
pub struct Signature<'a> {
    pub key_id: &'a str,
    pub region: &'a str,
}

pub fn region(env: &Env) -> Option<&str> {
    REGION_VARIABLES.iter().find_map(|name| env.get(name))
}

/// `None` for a region that cannot be part of a host name.
pub fn bedrock_url(region: &str) -> Option<String> {
    let is_name = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_name.then(|| format!("https://bedrock-runtime.{region}.amazonaws.com"))
}

pub fn remove_signature(headers: &mut HeaderMap) {
    SIGNATURE_HEADERS.into_iter().for_each(|name| drop(headers.remove(name)));
}

impl<'a> Signature<'a> {
    pub fn of(headers: &'a HeaderMap) -> Option<Self> {
        let header = headers.get(AUTHORIZATION)?.to_str().ok()?;
        let mut scope = header.strip_prefix("AWS4-")?.split_once("Credential=")?.1.split('/');
        Some(Self { key_id: scope.next()?, region: scope.nth(1)? })
    }
}

impl AccessKey {
    pub fn of(env: &Env) -> Option<Self> {
        let [id, secret, session] = KEY_VARIABLES.map(|name| env.get(name).map(str::trim));
        Some(Self(Credentials::new(id?, secret?, session.map(Into::into), None, "environment")))
    }

    pub fn id(&self) -> &str {
        self.0.access_key_id()
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        [self.0.secret_access_key()].into_iter().chain(self.0.session_token())
    }

    /// Signs `request` for Bedrock, in place of any signature that it has.
    pub fn sign(&self, request: &mut Request, region: &str) -> Result<(), String> {
        let failed = |error: &dyn std::fmt::Display| format!("cannot sign for Bedrock: {error}");
        remove_signature(request.headers_mut());
        let identity = self.0.clone().into();
        let params = SigningParams::builder().identity(&identity).region(region).name("bedrock");
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build();
        let params = params.map_err(|error| failed(&error))?.into();
        let signed = request.headers().iter().filter_map(|(name, value)| {
            let is_signed = name == CONTENT_TYPE || name.as_str().starts_with("x-amz");
            is_signed.then_some((name.as_str(), value.to_str().ok()?))
        });
        let body = request.body().and_then(|body| body.as_bytes()).unwrap_or_default();
        let (method, url) = (request.method().as_str(), request.url().as_str());
        let signature = SignableRequest::new(method, url, signed, SignableBody::Bytes(body))
            .and_then(|signable| sign(signable, &params));
        let (added, _) = signature.map_err(|error| failed(&error))?.into_parts().0.into_parts();
        for header in added {
            let mut value = HeaderValue::try_from(header.value()).map_err(|e| failed(&e))?;
            value.set_sensitive(true);
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }
}
