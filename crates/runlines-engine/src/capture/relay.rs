//! One captured request: served from a journal, or forwarded and recorded.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::http::header::{
    ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, TRANSFER_ENCODING,
};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use runlines_core::text::{excerpt, with_causes};
use runlines_llm::wire::{WireError, api_of_path, read_reply, read_request};
use runlines_llm::{Finish, Reply};
use serde_json::json;
use tokio::sync::mpsc;

use super::MAX_BODY_BYTES;
use super::charge::{Charge, PaidRequest};
use super::tap::CapturedTurn;
use crate::calls::Recorded;
use crate::event::{CallKey, ModelCall, Party, RawReply};
use crate::target::milliseconds;
use crate::trial::Halt;

/// What shows that a stream has said all that an agent could act on.
const ENDS: [&str; 6] = [
    "\"finish_reason\":\"",
    "\"finish_reason\": \"",
    "[DONE]",
    "message_delta",
    "response.completed",
    "response.incomplete",
];

/// Paths at which no model can say anything or call a tool.
const WITHOUT_CHAT: [&str; 13] = [
    "/embeddings",
    "/moderations",
    "/rerank",
    "/audio/",
    "/images/",
    "/files",
    "/uploads",
    "/vector_stores",
    "/conversations",
    "/traces",
    "/count_tokens",
    "/input_tokens",
    "/tokenize",
];

pub(super) struct Outgoing {
    pub(super) client: reqwest::Client,
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) url: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

/// A request within a turn.
struct Exchange {
    turn: Arc<CapturedTurn>,
    outgoing: Outgoing,
    name: CallKey,
    key: CallKey,
    /// `None` unless it is a chat call.
    model: Option<String>,
}

pub(super) async fn relay(turn: Option<Arc<CapturedTurn>>, outgoing: Outgoing) -> Response {
    // Between turns, as when an agent embeds its documents at import, calls belong to no trial.
    let Some(turn) = turn else {
        return match outgoing.send().await {
            Ok(upstream) => (
                upstream.status(),
                passed(upstream.headers()),
                Body::from_stream(upstream.bytes_stream()),
            )
                .into_response(),
            Err(unreached) => unreached,
        };
    };
    let seen = outgoing.api().and_then(|api| read_request(api, &outgoing.body).ok());
    let record = turn.meter.recorder.record();
    let said = record.exchanges.last().map(|last| last.user.text()).unwrap_or_default();
    turn.with_calls(|calls| match &seen {
        Some(request) => calls.add_request(request, &said),
        None if outgoing.may_be_chat() => {
            let path = excerpt(outgoing.path.split('?').next().unwrap_or_default(), 80);
            calls.add_unread(&format!("runlines cannot read the agent's call to `{path}`"));
        }
        None => {}
    });
    drop(record);
    let name = turn.name(&outgoing.path, &outgoing.body);
    let (key, model) = (turn.take_key(name), seen.map(|seen| seen.model));
    let exchange = Exchange { turn: Arc::clone(&turn), outgoing, name, key, model };
    // In a task of its own, so that a reply is kept even if the agent hangs up.
    let answered = turn.reading.spawn(exchange.answer()).await;
    match answered.unwrap_or(Err(Halt::Paused)) {
        Ok(response) => response,
        Err(halt) => {
            let response = refusal(StatusCode::BAD_REQUEST, &halt.to_string());
            turn.halt(halt);
            response
        }
    }
}

/// An error that both providers' SDKs read, and do not retry.
pub(super) fn refusal(status: StatusCode, message: &str) -> Response {
    let body = json!({"type": "error", "error": {"type": "runlines", "message": message}});
    (status, [("x-should-retry", "false")], axum::Json(body)).into_response()
}

impl Outgoing {
    fn api(&self) -> Option<runlines_core::suite::Api> {
        let path = self.path.split('?').next().unwrap_or_default();
        api_of_path(path).filter(|_| self.method == Method::POST)
    }

    fn may_be_chat(&self) -> bool {
        self.method == Method::POST && !WITHOUT_CHAT.iter().any(|part| self.path.contains(part))
    }

    async fn send(&self) -> Result<reqwest::Response, Response> {
        let request = self.client.request(self.method.clone(), &self.url);
        request.headers(passed(&self.headers)).body(self.body.clone()).send().await.map_err(
            |error| {
                let message = format!(
                    "runlines cannot reach the model: {}",
                    with_causes(&error.without_url())
                );
                (StatusCode::BAD_GATEWAY, axum::Json(json!({"error": {"message": message}})))
                    .into_response()
            },
        )
    }
}

/// The headers that are not about one connection. Replies are asked for uncompressed.
fn passed(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    for name in [HOST, CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING, ACCEPT_ENCODING] {
        headers.remove(name);
    }
    headers
}

impl Exchange {
    async fn answer(self) -> Result<Response, Halt> {
        let meter = &self.turn.meter;
        if let Some(known) = meter.recorder.recall(self.key) {
            return Ok(self.serve(&known));
        }
        if let Some(recorded) = meter.recorded()? {
            let miss = || {
                // Before lines are cut, which could leave half a secret.
                let request = Recorded::describe_body(&self.outgoing.body);
                recorded.miss(
                    Party::Target,
                    &meter.recorder.trial_runner.prepared.secrets.hide(&request),
                )
            };
            let (call, _) =
                recorded.find(self.key).ok_or_else(|| Halt::error(Party::Target, miss()))?;
            self.keep(ModelCall { replayed: true, ..call.clone() }).await?;
            return Ok(self.serve(call));
        }
        let paid = match PaidRequest::of(&self.outgoing) {
            Some(request) => {
                Some((request.charge(meter, self.outgoing.body.len()).await?, request))
            }
            None => meter.count(0).await.map(|()| None)?,
        };
        if self.turn.is_over() {
            return Err(Halt::Paused);
        }
        let started = Instant::now();
        match self.outgoing.send().await {
            Ok(upstream) if upstream.status().is_success() => {
                Ok(self.pass_on(upstream, started, paid))
            }
            Ok(upstream) => self.pass_on_failure(upstream).await,
            Err(unreached) => {
                self.fail("its provider cannot be reached".into());
                Ok(unreached)
            }
        }
    }

    /// The SDK's next try takes this request's place.
    fn fail(&self, why: String) {
        self.turn.return_key(self.name, self.key);
        self.turn.with_calls(|calls| match self.model {
            Some(_) => calls.add_failure(Some(self.key), why),
            None if self.outgoing.path.contains("/embeddings") => {
                calls.add_other(self.key, Some(why))
            }
            None => {}
        });
    }

    fn saw(&self, call: &ModelCall, reply: Option<Reply>) {
        self.turn.with_calls(|calls| match reply {
            Some(reply) => calls.add_reply(Some(self.key), reply, call.llm_call()),
            None => calls.add_other(self.key, None),
        });
    }

    fn read_chat(&self, body: &[u8]) -> Option<Result<Reply, WireError>> {
        Some(read_reply(self.outgoing.api()?, body, self.model.as_deref()?))
    }

    fn serve(&self, call: &ModelCall) -> Response {
        // From the bytes, which an earlier runlines may have read less well.
        let read = call.raw.as_ref().and_then(|raw| self.read_chat(raw.body.as_bytes())?.ok());
        self.saw(call, read.or_else(|| call.reply.clone()));
        let raw = call.raw.clone();
        raw.map(|raw| ([(CONTENT_TYPE, raw.content_type)], raw.body))
            .ok_or(StatusCode::GONE)
            .into_response()
    }

    async fn keep(&self, call: ModelCall) -> Result<(), Halt> {
        self.turn.keep(call, String::from_utf8_lossy(&self.outgoing.body).into_owned())?;
        Ok(self.turn.meter.recorder.commit().await?)
    }

    /// The agent's SDK does its own retrying. A refused key stops the run.
    async fn pass_on_failure(&self, mut upstream: reqwest::Response) -> Result<Response, Halt> {
        let (status, headers) = (upstream.status(), passed(upstream.headers()));
        let first = upstream.chunk().await.ok().flatten().unwrap_or_default();
        let meter = &self.turn.meter;
        let said = excerpt(
            &meter.recorder.trial_runner.prepared.secrets.hide(&String::from_utf8_lossy(&first)),
            200,
        );
        self.fail(format!("its provider answered {status}: {said}"));
        if status == StatusCode::UNAUTHORIZED {
            let message = format!("the agent's model refused its key: {said}");
            return Err(meter.refused(Party::Target, message));
        }
        let body = stream::once(async { Ok(first) }).chain(upstream.bytes_stream());
        Ok((status, headers, Body::from_stream(body)).into_response())
    }

    fn pass_on(
        self,
        upstream: reqwest::Response,
        started: Instant,
        paid: Option<(Charge, PaidRequest)>,
    ) -> Response {
        let (status, headers) = (upstream.status(), passed(upstream.headers()));
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let turn = Arc::clone(&self.turn);
        turn.reading.spawn(async move {
            if let Err(halt) = self.read(upstream, started, paid, &sender).await {
                self.turn.halt(halt);
            }
        });
        let pieces = stream::poll_fn(move |context| receiver.poll_recv(context));
        (status, headers, Body::from_stream(pieces)).into_response()
    }

    /// Passes a stream on as it comes, but holds back its end, and the whole of any other reply,
    /// until it is in the journal.
    async fn read(
        &self,
        mut upstream: reqwest::Response,
        started: Instant,
        paid: Option<(Charge, PaidRequest)>,
        agent: &mpsc::UnboundedSender<io::Result<Bytes>>,
    ) -> Result<(), Halt> {
        let content_type =
            upstream.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or("application/json").to_owned();
        let mut holding = !content_type.starts_with("text/event-stream");
        let (mut body, mut sent) = (Vec::new(), 0_usize);
        let is_cut = loop {
            let piece = match upstream.chunk().await {
                Ok(Some(piece)) => piece,
                end => break end.is_err(),
            };
            body.extend(&piece);
            if body.len() > MAX_BODY_BYTES {
                return Err(Halt::error(Party::Target, "a model's reply is over the size limit"));
            }
            holding = holding || {
                let recent = String::from_utf8_lossy(&body[sent.saturating_sub(32)..]);
                ENDS.iter().any(|end| recent.contains(end))
            };
            if !holding {
                sent = body.len();
                let _ = agent.send(Ok(piece));
            }
        };
        let rest = Bytes::copy_from_slice(&body[sent..]);
        let cost = runlines_llm::cost_in_headers(upstream.headers());
        let mut call = self.call_of(content_type, body.clone(), started, is_cut);
        let reply = call.iter_mut().flat_map(|call| &mut call.reply);
        reply.for_each(|reply| reply.cost_usd = cost.or(reply.cost_usd));
        if let Some((charge, request)) = paid {
            match call.as_ref().and_then(ModelCall::spend) {
                Some(spend) if self.turn.is_over() => charge.settle(spend, true)?,
                Some(spend) => charge.settle_kept(spend),
                None => {
                    if let Some(spend) = request.spend(&self.outgoing.path, &body, cost) {
                        charge.settle(spend, !is_cut && self.outgoing.api().is_none())?;
                    }
                }
            }
        }
        let Some(call) = call else {
            // The agent must see a broken connection as one, or its SDK will not try again.
            let _ = agent.send(if is_cut {
                Err(io::ErrorKind::UnexpectedEof.into())
            } else {
                Ok(rest)
            });
            return Ok(());
        };
        self.saw(&call, call.reply.clone());
        self.keep(call).await?;
        let _ = agent.send(Ok(rest));
        Ok(())
    }

    /// `None` for a reply that must not be served again: one that is broken, or not text.
    fn call_of(
        &self,
        content_type: String,
        body: Vec<u8>,
        started: Instant,
        is_cut: bool,
    ) -> Option<ModelCall> {
        let reply = match self.read_chat(&body) {
            Some(Ok(reply)) if reply.finish != Finish::Broken => Some(reply),
            // Only a chat reply shows by itself that it is whole.
            None if !is_cut => None,
            broken => {
                self.turn.return_key(self.name, self.key);
                self.turn.with_calls(|calls| match broken {
                    Some(Ok(reply)) => calls.add_reply(Some(self.key), reply, None),
                    Some(Err(error)) => {
                        calls.add_unread(&format!("a model's reply cannot be read: {error}"));
                        calls.add_failure(Some(self.key), error.to_string());
                    }
                    None => calls.add_other(self.key, Some("its reply was cut".into())),
                });
                return None;
            }
        };
        let body = String::from_utf8(body).or_else(|error| match reply {
            Some(_) => Ok(String::from_utf8_lossy(error.as_bytes()).into_owned()),
            None => Err(error),
        });
        let raw = RawReply { path: self.outgoing.path.clone(), content_type, body: body.ok()? };
        Some(ModelCall {
            party: Party::Target,
            key: self.key,
            request: Default::default(),
            reply,
            raw: Some(raw),
            latency_ms: milliseconds(started.elapsed()),
            replayed: false,
        })
    }
}
