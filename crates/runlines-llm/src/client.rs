mod advice;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Response, Url};
use runlines_core::suite::{Api, ModelSpec};
use runlines_core::{Spend, Usage, locked};
use tokio::time::{Instant, timeout};

use crate::failure::{Cause, Failure, MOST_ERROR_BYTES};
use crate::limiter::Limiter;
use crate::provider::{AZURE, BEDROCK, DEEPSEEK, OPENAI, OPENROUTER};
use crate::retry::pause;
use crate::route::{Route, setting_not_in};
use crate::wire::{self, Dialect, Outgoing, Reader};
use crate::{CallError, Completion, ErrorKind, Patience, Reply, Request, Watch, backoff, price};

const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// One model at one endpoint. Cheap to clone.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    spec: ModelSpec,
    route: Route,
    url: Url,
    http: reqwest::Client,
    limiter: Arc<Limiter>,
    learned: Arc<Learned>,
}

/// What is known of one model at one endpoint.
#[derive(Default)]
pub(crate) struct Learned {
    dialect: Mutex<Option<Dialect>>,
    has_answered: AtomicBool,
}

/// As much of an attempt's reply as has come. `None` until the server accepts the request.
#[derive(Default)]
struct Received(Mutex<Option<(Vec<u8>, Option<f64>)>>);

impl Received {
    fn begin(&self, response: &Response) {
        *locked(&self.0) = Some((Vec::new(), price::cost_in_headers(response.headers())));
    }

    fn add(&self, chunk: &[u8]) {
        locked(&self.0).iter_mut().for_each(|(body, _)| body.extend_from_slice(chunk));
    }
}

impl Client {
    pub(crate) fn new(
        spec: ModelSpec,
        route: Route,
        http: reqwest::Client,
        limiter: Arc<Limiter>,
        learned: Arc<Learned>,
    ) -> Self {
        let url = route.url(&wire::path_of(route.api, &route.model, spec.stream));
        Self(Arc::new(Inner { spec, route, url, http, limiter, learned }))
    }

    /// The name that is sent.
    pub fn model(&self) -> &str {
        &self.0.route.model
    }

    /// The endpoint's URL, without a user or a query.
    pub fn address(&self) -> String {
        self.0.route.address()
    }

    /// The model, its address and where its key comes from. No secret.
    pub fn describe(&self) -> String {
        let route = &self.0.route;
        let key =
            route.key_variable.as_ref().map_or("no key".into(), |name| format!("key from {name}"));
        route.secrets.hide(&format!("{} at {} ({key})", route.model, route.address())).into_owned()
    }

    /// Whether the price is set, listed, or reported by the provider.
    pub fn has_price(&self) -> bool {
        self.0.spec.price.is_some()
            || self.0.route.provider == &OPENROUTER
            || self.list_price(self.model(), Usage::default()).is_some()
    }

    /// What a request of this size costs if its reply is a long one.
    pub fn price_of_long_reply(&self, request_bytes: u64) -> Option<f64> {
        let cap = self.0.spec.sampling.max_tokens.map(u64::from);
        self.cost_of(Some(price::long_reply_to(request_bytes, cap)), None, None)
    }

    pub async fn call(
        &self,
        request: Request<'_>,
        patience: Patience,
        watch: &dyn Watch,
    ) -> Result<Completion, CallError> {
        let Inner { spec, route, .. } = &*self.0;
        let mut dialect = self.dialect();
        let may_use_responses = spec.api.is_none()
            && route.api == Api::Chat
            && setting_not_in(Api::Responses, &spec.sampling).is_none();
        loop {
            let outgoing = Outgoing { request, spec, model: &route.model, dialect };
            let api = match route.api {
                _ if dialect.schema_needs_chat && request.output.is_some() => Api::Chat,
                _ if dialect.needs_responses && may_use_responses => Api::Responses,
                usual => usual,
            };
            let body = wire::write(&outgoing, api).map_err(|failure| self.error(&failure, 0))?;
            let received = Received::default();
            let attempt = || self.ask(api, body.clone(), request, watch, &received);
            match self.persist(attempt, || self.bill(Some(api), &received), patience, watch).await {
                Ok((reply, latency)) => {
                    if dialect != self.dialect() {
                        self.learn(dialect);
                    }
                    let request_body = String::from_utf8(body.into()).expect("JSON is UTF-8");
                    return Ok(Completion { request_body, reply, latency });
                }
                Err((error, failure)) => {
                    let other =
                        failure.and_then(|f| dialect.avoiding(&f, request, may_use_responses));
                    dialect = other.ok_or(error)?;
                    tracing::info!(
                        model = self.model(),
                        ?dialect,
                        "the server refused the form of the request; asking in another way"
                    );
                }
            }
        }
    }

    /// One vector for each text, in order.
    pub async fn embed(
        &self,
        texts: &[String],
        patience: Patience,
        watch: &dyn Watch,
    ) -> Result<Vec<Vec<f32>>, CallError> {
        const BATCH: usize = 64;
        let url = self.0.route.url("embeddings");
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            let body =
                Bytes::from(serde_json::json!({"model": self.model(), "input": batch}).to_string());
            let received = Received::default();
            let attempt = || async {
                let response = self.post(&url, body.clone(), watch).await?;
                received.begin(&response);
                let reply = read_up_to(response, wire::MOST_REPLY_BYTES).await?;
                received.add(&reply);
                wire::read_embeddings(&reply, batch.len())
            };
            let bill = || self.bill(None, &received);
            let done = self.persist(attempt, bill, patience, watch).await;
            vectors.extend(done.map_err(|(error, _)| error)?.0);
            bill().flatten().into_iter().for_each(|spend| watch.billed(spend));
        }
        Ok(vectors)
    }

    fn dialect(&self) -> Dialect {
        let route = &self.0.route;
        let is_openai = route.provider == &AZURE || (route.provider == &OPENAI && route.is_own);
        let learned = *self.0.learned.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        learned.unwrap_or(Dialect {
            schema_field: route.provider != &DEEPSEEK,
            // Servers that imitate these formats often ignore the schema without a word.
            schema_in_prompt: route.provider == &DEEPSEEK
                || (route.api != Api::Chat && !route.is_own),
            completion_cap: is_openai,
            encrypted_reasoning: is_openai,
            reasoning_in_every_reply: route.provider == &DEEPSEEK,
            // Many of Bedrock's models refuse them.
            cache_marks: route.api != Api::Converse || takes_cache_points(&route.model),
            ..Dialect::default()
        })
    }

    fn learn(&self, dialect: Dialect) {
        let merged = dialect.merged(self.dialect());
        *self.0.learned.dialect.lock().unwrap_or_else(PoisonError::into_inner) = Some(merged);
    }

    /// Attempts until one succeeds or no more may be made.
    async fn persist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
        bill: impl Fn() -> Option<Option<Spend>>,
        patience: Patience,
        watch: &dyn Watch,
    ) -> Result<(T, Duration), (CallError, Option<Failure>)> {
        let has_answered = &self.0.learned.has_answered;
        let (mut retries, mut turned_away) = (0, 0);
        loop {
            if let Some(admitted) = watch.admit()
                && !admitted.await
            {
                break;
            }
            let Some(ticket) = self.0.limiter.admit(watch).await else { break };
            let start = Instant::now();
            let failure = match timeout(patience.timeout, attempt()).await {
                Ok(Ok(answer)) => {
                    ticket.succeeded();
                    has_answered.store(true, Ordering::Relaxed);
                    return Ok((answer, start.elapsed()));
                }
                Ok(Err(failure)) => failure,
                Err(_) => {
                    Failure::new(Cause::Timeout, format!("timed out after {:?}", patience.timeout))
                }
            };
            // A server goes on with a request that it is no longer waited for.
            let unanswered = (failure.cause == Cause::Timeout).then(|| Spend::of_call(None, None));
            bill().unwrap_or(unanswered).into_iter().for_each(|spend| watch.billed(spend));
            // The allowance bounds a call that alone is turned away for ever.
            let allowance = if has_answered.load(Ordering::Relaxed) { 100 } else { 10 };
            let is_limited = failure.cause == Cause::RateLimit;
            let is_free =
                Some(ticket).is_some_and(|t| is_limited && t.limited()) && turned_away < allowance;
            let error = self.error(&failure, 0);
            let is_hopeless =
                error.kind != ErrorKind::Transient || failure.wait > Some(LONGEST_WAIT);
            if is_hopeless || (!is_free && retries >= patience.max_retries) {
                return Err((self.error(&failure, retries), Some(failure)));
            }
            let usual = if is_free { backoff(turned_away) / 8 } else { backoff(retries) };
            *(if is_free { &mut turned_away } else { &mut retries }) += 1;
            let wait = failure.wait.unwrap_or(usual);
            tracing::info!(model = self.model(), cause = ?failure.cause, ?wait, retries, "a model call failed, and is tried again");
            watch.retry(&error, wait);
            pause(wait, watch).await;
        }
        let message = format!("{}: the call was cancelled", self.model());
        Err((CallError { kind: ErrorKind::Cancelled, message }, None))
    }

    async fn post(&self, url: &Url, body: Bytes, watch: &dyn Watch) -> Result<Response, Failure> {
        let mut request =
            self.0.http.post(url.clone()).headers(self.0.route.headers.clone()).body(body);
        if let Some(traceparent) = watch.traceparent() {
            request = request.header("traceparent", traceparent);
        }
        let mut request = request.build().map_err(Failure::of_transport)?;
        if let Some((key, region)) = &self.0.route.signer {
            key.sign(&mut request, region).map_err(|why| Failure::new(Cause::BadKey, why))?;
        }
        let response = self.0.http.execute(request).await.map_err(Failure::of_transport)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = read_up_to(response, MOST_ERROR_BYTES).await.unwrap_or_default();
        Err(Failure::of_status(status, &headers, &body))
    }

    async fn ask(
        &self,
        api: Api,
        body: Bytes,
        request: Request<'_>,
        watch: &dyn Watch,
        received: &Received,
    ) -> Result<Reply, Failure> {
        let path = || wire::path_of(api, self.model(), self.0.spec.stream);
        let other_url = (api != self.0.route.api).then(|| self.0.route.url(&path()));
        let mut response =
            self.post(other_url.as_ref().unwrap_or(&self.0.url), body, watch).await?;
        let is_llama_cpp =
            || response.headers().get("server").is_some_and(|name| name == "llama.cpp");
        if request.output.is_some() && api != Api::Chat && is_llama_cpp() {
            return Err(Failure::new(
                Cause::SchemaIgnored,
                "llama.cpp ignores this format's schema",
            ));
        }
        received.begin(&response);
        wire::check_size(response.content_length().unwrap_or(0))?;
        let in_header = price::cost_in_headers(response.headers());
        let mut reader = Reader::new(api.into(), if self.0.spec.stream { watch } else { &() });
        let fed = async {
            while let Some(chunk) = response.chunk().await.map_err(Failure::of_transport)? {
                received.add(&chunk);
                reader.feed(&chunk)?;
            }
            Ok(())
        };
        let fed = fed.await;
        let mut reply = reader.finish(
            fed,
            watch.takes_broken_replies(),
            request.tools,
            request.messages.len(),
        )?;
        reply.cost_usd =
            self.cost_of(reply.usage, reply.cost_usd.or(in_header), reply.model.as_deref());
        if api == Api::Converse {
            reply.model = Some(self.model().into());
        }
        Ok(reply)
    }

    /// Takes what was received, and gives its spend. `None` if the request was not accepted.
    fn bill(&self, api: Option<Api>, received: &Received) -> Option<Option<Spend>> {
        let (body, in_header) = locked(&received.0).take()?;
        Some(wire::read_bill(api.map(Into::into), &body, |usage, cost| {
            self.cost_of(usage, cost.or(in_header), None)
        }))
    }

    /// The user's price, else the server's word, else the list price.
    fn cost_of(
        &self,
        usage: Option<Usage>,
        reported: Option<f64>,
        served_by: Option<&str>,
    ) -> Option<f64> {
        let set = self.0.spec.price.zip(usage).map(|(set, usage)| price::at_price(set, usage));
        set.or(reported.filter(|cost| cost.is_finite() && *cost >= 0.0)).or_else(|| {
            let other = served_by.filter(|name| *name != self.model());
            other.into_iter().chain([self.model()]).find_map(|name| self.list_price(name, usage?))
        })
    }

    fn list_price(&self, model: &str, usage: Usage) -> Option<f64> {
        let route = &self.0.route;
        let list = route.provider.price_list?;
        price::listed((route.is_own || route.provider == &BEDROCK).then_some(list), model, usage)
    }
}

/// Claude from version 4 on.
fn takes_cache_points(model: &str) -> bool {
    model.contains("claude-")
        && !["claude-3", "claude-v", "claude-instant"].iter().any(|old| model.contains(old))
}

/// Stops reading once past `most`.
async fn read_up_to(mut response: Response, most: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() <= most
        && let Some(chunk) = response.chunk().await.map_err(Failure::of_transport)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
