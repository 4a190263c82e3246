//! Sending one request to the agent's server, within the time of a turn.

use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use runlines_core::env::{Env, Secrets};
use runlines_core::json::from_slice_lossy;
use runlines_core::suite::HttpTarget;
use runlines_core::text::{excerpt, with_causes};
use runlines_llm::Endpoints;
use serde_json::Value;
use tokio::time::timeout;

use super::body::{Body, read_body};
use super::request::{Template, merge, with_json};
use crate::target::said::timed_out;

pub(super) struct Api {
    pub(super) target: HttpTarget,
    pub(super) template: Template,
    pub(super) client: Client,
}

impl Api {
    pub(super) fn new(
        target: &HttpTarget,
        env: &Env,
        endpoints: &Endpoints,
    ) -> Result<Self, String> {
        let template = Template::new(target, env)?;
        target.check_address(template.address()).map_err(|bad| bad.message)?;
        let is_socket = target.end_of_turn.is_some();
        let client = if is_socket { endpoints.http1() } else { endpoints.http() };
        let agent = target.agent.as_ref().map(|name| env.expand(name)).transpose();
        let agent = agent.map_err(|error| error.to_string())?;
        Ok(Self { target: HttpTarget { agent, ..target.clone() }, template, client })
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The server did not get the request.
    #[error("{0}")]
    Unreachable(String),
    #[error("the server answered {status}: {}", excerpt(.body, 200))]
    Status { status: StatusCode, body: String, retry_after: Option<Duration> },
    /// The server may have got the request.
    #[error("{0}")]
    Interrupted(String),
    /// Another try would end the same way.
    #[error("{0}")]
    Lasting(String),
    /// The user's message does not answer what the agent waits for.
    #[error("{0}")]
    UnclearAnswer(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Lasting(message)
    }
}

pub(super) struct Received {
    pub(super) headers: HeaderMap,
    pub(super) body: Body,
    /// Why the body ended early. The events before that are in `body`.
    pub(super) broke: Option<String>,
}

/// The way to the server for one turn.
pub(super) struct Transport<'a> {
    pub(super) api: &'a Api,
    /// What the placeholders stand for.
    pub(super) values: Value,
    pub(super) limit: Duration,
    pub(super) traceparent: Option<String>,
    pub(super) secrets: &'a Secrets,
}

impl Transport<'_> {
    pub(super) fn message(&self) -> &str {
        self.values["message"].as_str().unwrap_or_default()
    }

    /// The target's address with `segments` added to its path.
    pub(super) fn url(&self, segments: &[&str]) -> Result<Url, Failure> {
        let mut url = self.api.template.url(&self.values)?;
        if let (Ok(mut path), [_, ..]) = (url.path_segments_mut(), segments) {
            path.pop_if_empty().extend(segments);
        }
        Ok(url)
    }

    /// A request with the suite's headers.
    pub(super) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let request = self.api.client.request(method, url);
        let request = self.api.template.with_headers(request, &self.values)?;
        Ok(self.traceparent.iter().fold(request, |r, value| r.header("traceparent", value)))
    }

    /// A protocol's `body`, with the suite's laid over it.
    pub(super) fn with_own_body(&self, mut body: Value) -> Result<Value, Failure> {
        self.api.template.body(&self.values)?.into_iter().for_each(|own| merge(&mut body, own));
        Ok(body)
    }

    pub(super) fn post(&self, url: Url, body: &Value) -> Result<RequestBuilder, Failure> {
        Ok(with_json(self.request(Method::POST, url)?, body, &self.api.target))
    }

    /// Posts a protocol's message, with the suite's `body` laid over it, and reads the events.
    pub(super) async fn stream(&self, url: Url, body: Value) -> Result<Received, Failure> {
        let request = self.post(url, &self.with_own_body(body)?)?;
        self.send(request.header(ACCEPT, "text/event-stream")).await
    }

    /// For a request that prepares a conversation, and whose reply is one JSON document.
    pub(super) async fn json(&self, request: RequestBuilder) -> Result<Value, Failure> {
        match self.send(request).await? {
            Received { broke: Some(error), .. } => Err(Failure::Interrupted(error)),
            Received { body: Body::Whole(text), .. } => from_slice_lossy(text.as_bytes())
                .map_err(|_| format!("its reply is not JSON: {}", self.shown(&text)).into()),
            Received { body: Body::Events(_), .. } => {
                Err(Failure::Lasting("its reply is a stream, and not one JSON document".into()))
            }
        }
    }

    pub(super) async fn get(&self, url: Url) -> Result<Value, Failure> {
        self.json(self.request(Method::GET, url)?).await
    }

    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Received, Failure> {
        let started = Instant::now();
        let response = self.start(request).await?;
        self.receive(response, self.limit.saturating_sub(started.elapsed())).await
    }

    /// Waits for the status and the headers.
    pub(super) async fn start(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let sent = timeout(self.limit, request.send()).await;
        sent.map_err(|_| Failure::Interrupted(timed_out(self.limit)))?.map_err(|error| {
            let failure = match () {
                () if error.is_connect() => Failure::Unreachable,
                () if error.is_builder() => Failure::Lasting,
                () => Failure::Interrupted,
            };
            failure(with_causes(&error.without_url()))
        })
    }

    pub(super) async fn receive(
        &self,
        response: Response,
        time_left: Duration,
    ) -> Result<Received, Failure> {
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Body::Whole(String::new());
        let read = timeout(time_left, read_body(response, &mut body)).await;
        let broke = read.unwrap_or_else(|_| Err(timed_out(self.limit))).err();
        if status.is_success() {
            return Ok(Received { headers, body, broke });
        }
        let text = if let Body::Whole(text) = &body { text.as_str() } else { "" };
        let (body, retry_after) =
            (self.secrets.hide(text).into_owned(), runlines_llm::retry_after(&headers));
        Err(Failure::Status { status, body, retry_after })
    }

    /// Secrets are hidden first, since the cut could leave half of one.
    pub(super) fn shown(&self, text: &str) -> String {
        excerpt(&self.secrets.hide(text), 200)
    }
}
