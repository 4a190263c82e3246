use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use runlines_core::env::Env;
use runlines_core::locked;
use runlines_core::text::excerpt;
use runlines_llm::Endpoints;
use serde_json::Value;

use super::RpcError;
use super::inbox::Inbox;
use super::inbox::TaskChannels;
use super::sse::Events;

const MAX_MESSAGE_BYTES: usize = 32 << 20;
const EVENT_STREAM: &str = "text/event-stream";
const SESSION: &str = "mcp-session-id";
/// How long a message that nothing waits for may take.
const COURTESY: Duration = Duration::from_secs(2);

/// An address, and the headers that every request to it carries.
pub(crate) struct Endpoint {
    client: Client,
    pub(super) url: Url,
    headers: Mutex<HeaderMap>,
}

impl Endpoint {
    pub(crate) fn new(
        url: &str,
        headers: &BTreeMap<String, String>,
        env: &Env,
    ) -> Result<Self, RpcError> {
        let url = Url::parse(&env.expand(url)?).ok().filter(|u| u.scheme().starts_with("http"));
        let url = url.ok_or(RpcError::Other("its url is not an http or https address".into()))?;
        let header = |(name, value): (&String, &String)| {
            let value = HeaderValue::try_from(env.expand(value)?.trim()).ok();
            let invalid = || RpcError::Other(format!("{name:?} is not a valid HTTP header"));
            HeaderName::try_from(name).ok().zip(value).ok_or_else(invalid)
        };
        let headers = Mutex::new(headers.iter().map(header).collect::<Result<_, _>>()?);
        let client = Endpoints::new(env.clone()).http();
        Ok(Self { client, url, headers })
    }

    pub(super) fn agree_on(&self, version: &str) {
        if let Ok(version) = HeaderValue::try_from(version) {
            locked(&self.headers).insert("mcp-protocol-version", version);
        }
    }

    /// Sends a message, and delivers what the response contains.
    pub(super) async fn post(
        &self,
        message: &Value,
        headers: HeaderMap,
        inbox: &Inbox,
    ) -> Result<(), RpcError> {
        let in_session = locked(&self.headers).contains_key(SESSION);
        let request = (self.request(Method::POST).headers(headers))
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json");
        let response = request.body(message.to_string()).send().await?;
        if in_session && matches!(response.status().as_u16(), 400 | 404) {
            return Err(RpcError::Expired);
        }
        let response = accepted(response).await?;
        if let Some(session) = response.headers().get(SESSION)
            && message["method"] == "initialize"
        {
            locked(&self.headers).insert(SESSION, session.clone());
        }
        let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        if kind.is_some_and(|kind| kind.starts_with(EVENT_STREAM.as_bytes())) {
            return Events::new(response).deliver_all(inbox).await;
        }
        inbox.deliver(&body(response).await?);
        Ok(())
    }

    pub(super) async fn events(&self) -> Result<Events, RpcError> {
        let response = self.request(Method::GET).header(ACCEPT, EVENT_STREAM).send().await?;
        Ok(Events::new(accepted(response).await?))
    }

    pub(super) async fn listen(&self, inbox: &Inbox) -> Result<(), RpcError> {
        self.events().await?.deliver_all(inbox).await
    }

    /// Sends what is posted until the link stops, then ends the session.
    pub(super) async fn serve(self: Arc<Self>, channels: TaskChannels) {
        let TaskChannels { inbox, mut posted, stop } = channels;
        while let Some(Some(message)) = stop.run_until_cancelled(posted.recv()).await {
            let _ =
                tokio::time::timeout(COURTESY, self.post(&message, HeaderMap::new(), &inbox)).await;
        }
        if locked(&self.headers).contains_key(SESSION) {
            let _ = self.request(Method::DELETE).timeout(COURTESY).send().await;
        }
    }

    fn request(&self, method: Method) -> RequestBuilder {
        self.client.request(method, self.url.clone()).headers(locked(&self.headers).clone())
    }
}

async fn accepted(response: Response) -> Result<Response, RpcError> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let text = body(response).await?;
    let document: Value = serde_json::from_str(&text).unwrap_or_default();
    let said = excerpt(document["error"]["message"].as_str().unwrap_or(&text), 300);
    let said = if said.is_empty() { said } else { format!(": {said}") };
    let detail = match status.as_u16() {
        // What they say may quote a part of the key, which could then not be hidden.
        401 | 403 => "\nhint: put the server's key in `headers`".into(),
        300..=399 => "\nhint: a redirect to another origin is not followed; use its address".into(),
        _ if document["error"]["code"].is_i64() && document["id"].is_u64() => {
            return Err(RpcError::answered(&document["error"]));
        }
        _ => said,
    };
    Err(RpcError::Status { status, detail })
}

async fn body(mut response: Response) -> Result<String, RpcError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend(chunk);
        check_size(bytes.len())?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn check_size(bytes: usize) -> Result<(), RpcError> {
    if bytes <= MAX_MESSAGE_BYTES {
        return Ok(());
    }
    Err(RpcError::Other(format!("it sent a message of more than {} MiB", MAX_MESSAGE_BYTES >> 20)))
}
