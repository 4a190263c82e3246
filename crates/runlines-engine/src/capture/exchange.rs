//! One request within a turn: served from a journal, or forwarded and recorded.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use runlines_core::text::excerpt;
use runlines_llm::wire::{WireError, read_reply, read_request};
use runlines_llm::{Finish, Reply, cost_in_headers, is_refused_key};
use tokio::sync::mpsc;

use super::agent_request::AgentRequest;
use super::charge::{Charge, bill};
use super::forward::{Destination, SendError, passed, refusal};
use super::reply_body::{ReplyBody, ToAgent, bytes_of};
use super::tap::CapturedTurn;
use crate::calls::CapturedRequest;
use crate::event::{CallKey, ModelCall, Party, RawReply};
use crate::target::milliseconds;
use crate::trial::Halt;

struct Exchange {
    turn: Arc<CapturedTurn>,
    request: AgentRequest,
    name: CallKey,
    key: CallKey,
    /// Whether it is a chat request that could be read.
    is_chat: bool,
}

/// Without a `destination`, the replayed run answers.
pub(super) async fn answer(
    turn: Arc<CapturedTurn>,
    mut request: AgentRequest,
    destination: Option<Destination>,
) -> Response {
    let edited =
        request.format().and_then(|f| turn.faults.edit(f, &request.body, &turn.caller.recorder));
    request.body = edited.map_or(request.body, Into::into);
    let is_chat = note_request(&turn, &request);
    let name = turn.name(&request.path, &request.body);
    let exchange =
        Exchange { turn: turn.clone(), request, name, key: turn.take_key(name), is_chat };
    // In a task of its own, so that a reply is kept even if the agent hangs up.
    let answered = turn.reading.spawn(exchange.answer(destination)).await;
    answered.unwrap_or(Err(Halt::Paused)).unwrap_or_else(|halt| {
        let response = refusal(StatusCode::BAD_REQUEST, &halt.to_string());
        turn.halt(halt);
        response
    })
}

/// Adds what the request shows to the turn, and says whether it could be read as chat.
fn note_request(turn: &CapturedTurn, request: &AgentRequest) -> bool {
    let seen = request.format().and_then(|format| read_request(format, &request.body).ok());
    let record = turn.caller.recorder.record();
    let said = record.exchanges.last().map(|last| last.user.text()).unwrap_or_default();
    turn.with_calls(|calls| match &seen {
        Some(seen) => calls.add_request(seen, &said),
        None if request.may_be_chat() => {
            let path = excerpt(request.route(), 80);
            calls.add_unread(&format!("runlines cannot read the agent's call to `{path}`"));
        }
        None => {}
    });
    seen.is_some()
}

impl Exchange {
    async fn answer(self, destination: Option<Destination>) -> Result<Response, Halt> {
        if let Some(known) = self.turn.caller.recorder.recall(self.key) {
            return Ok(self.serve(&known));
        }
        let Some(destination) = destination else {
            let (key, AgentRequest { path, body, .. }) = (self.key, &self.request);
            let call = match self.turn.replayed(&CapturedRequest { key, path, body }) {
                Err(miss) if self.request.is_model_lookup() => {
                    return Ok(refusal(StatusCode::NOT_FOUND, &miss.to_string()));
                }
                found => found?,
            };
            self.keep(call.clone()).await?;
            return Ok(self.serve(&call));
        };
        let limits = &self.turn.caller.limits;
        let charge = match self.request.is_billed() {
            true => Some(Charge::new(&self.request, limits).await?),
            false => limits.count(0).await.map(|()| None)?,
        };
        if self.turn.is_over() {
            return Err(Halt::Paused);
        }
        let started = Instant::now();
        match destination.send(&self.request).await {
            Ok(reply) if reply.status().is_success() => {
                Ok(self.pass_on(reply, destination.variable, started, charge))
            }
            Ok(reply) => self.pass_on_failure(reply).await,
            Err(SendError::Unsigned(why)) => Err(limits.refused(Party::Target, why)),
            Err(unreached) => {
                self.fail("its provider cannot be reached".into());
                Ok(unreached.into_response())
            }
        }
    }

    /// The SDK's next try takes this request's place.
    fn fail(&self, why: String) {
        tracing::info!(
            path = self.request.route(),
            "a captured call failed; its SDK may try again"
        );
        self.turn.return_key(self.name, self.key);
        self.turn.with_calls(|calls| match self.is_chat {
            true => calls.add_failure(Some(self.key), why),
            false if self.request.is_for_embeddings() => calls.add_other(self.key, Some(why)),
            false => {}
        });
    }

    fn note_reply(&self, call: &ModelCall, reply: Option<Reply>) {
        if let Some(reply) = &reply {
            self.turn.faults.note_reply(&reply.message, &self.turn.caller.recorder);
        }
        self.turn.with_calls(|calls| match reply {
            Some(reply) => calls.add_reply(Some(self.key), reply, call.llm_call()),
            None => calls.add_other(self.key, None),
        });
    }

    fn read_chat(&self, body: &[u8]) -> Option<Result<Reply, WireError>> {
        let format = self.request.format().filter(|_| self.is_chat)?;
        Some(read_reply(format, body, self.request.model.as_deref().unwrap_or_default()))
    }

    fn serve(&self, call: &ModelCall) -> Response {
        // From the bytes, which an earlier runlines may have read less well.
        let read = call.raw.as_ref().and_then(|raw| self.read_chat(raw.body.as_bytes())?.ok());
        self.note_reply(call, read.or_else(|| call.reply.clone()));
        let served = |raw: &RawReply| ([(CONTENT_TYPE, raw.content_type.clone())], bytes_of(raw));
        call.raw.as_ref().map(served).ok_or(StatusCode::GONE).into_response()
    }

    async fn keep(&self, call: ModelCall) -> Result<(), Halt> {
        self.turn.keep(call, String::from_utf8_lossy(&self.request.body).into_owned())?;
        Ok(self.turn.caller.recorder.commit().await?)
    }

    /// The agent's SDK does its own retrying. A refused key stops the run.
    async fn pass_on_failure(&self, mut reply: reqwest::Response) -> Result<Response, Halt> {
        let (status, headers) = (reply.status(), passed(reply.headers()));
        let first = reply.chunk().await.ok().flatten().unwrap_or_default();
        let caller = &self.turn.caller;
        let said = excerpt(&caller.recorder.hide(&String::from_utf8_lossy(&first)), 200);
        self.fail(format!("its provider answered {status}: {said}"));
        if is_refused_key(status.as_u16(), &first) {
            let message = format!("the agent's model refused its key: {said}");
            return Err(caller.limits.refused(Party::Target, message));
        }
        let body = stream::once(async { Ok(first) }).chain(reply.bytes_stream());
        Ok((status, headers, Body::from_stream(body)).into_response())
    }

    fn pass_on(
        self,
        reply: reqwest::Response,
        variable: &'static str,
        started: Instant,
        charge: Option<Charge>,
    ) -> Response {
        let (status, headers) = (reply.status(), passed(reply.headers()));
        let (agent, mut receiver) = mpsc::unbounded_channel();
        let turn = Arc::clone(&self.turn);
        turn.reading.spawn(async move {
            if let Err(halt) = self.record(reply, variable, started, charge, &agent).await {
                self.turn.halt(halt);
            }
        });
        let pieces = stream::poll_fn(move |context| receiver.poll_recv(context));
        (status, headers, Body::from_stream(pieces)).into_response()
    }

    async fn record(
        &self,
        mut reply: reqwest::Response,
        variable: &str,
        started: Instant,
        charge: Option<Charge>,
        agent: &ToAgent,
    ) -> Result<(), Halt> {
        let body = ReplyBody::read(&mut reply, agent).await?;
        let (latency_ms, cost) =
            (milliseconds(started.elapsed()), cost_in_headers(reply.headers()));
        let mut call = self.call_of(&body, variable).map(|call| ModelCall { latency_ms, ..call });
        let read = call.iter_mut().flat_map(|call| &mut call.reply);
        read.for_each(|reply| reply.cost_usd = cost.or(reply.cost_usd));
        if let Some(charge) = charge {
            match call.as_ref().and_then(ModelCall::spend) {
                Some(spend) if self.turn.is_over() => charge.settle(spend, true)?,
                Some(spend) => charge.settle_kept(spend),
                None => {
                    if let Some(spend) = bill(&self.request, &body.bytes, cost) {
                        charge.settle(spend, !body.is_cut && self.request.format().is_none())?;
                    }
                }
            }
        }
        // The agent must see a broken connection as one, or its SDK will not try again.
        let is_broken = call.is_none() && body.is_cut;
        if let Some(call) = call {
            self.note_reply(&call, call.reply.clone());
            self.keep(call).await?;
        }
        let _ = agent.send(if is_broken {
            Err(io::ErrorKind::UnexpectedEof.into())
        } else {
            Ok(body.rest())
        });
        Ok(())
    }

    /// `None` for a reply that must not be served again: one that is broken, or not text.
    fn call_of(&self, body: &ReplyBody, variable: &str) -> Option<ModelCall> {
        let reply = match self.read_chat(&body.bytes) {
            Some(Ok(reply)) if reply.finish != Finish::Broken => Some(reply),
            // Only a chat reply shows by itself that it is whole.
            None if !body.is_cut => None,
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
        let raw = Some(RawReply {
            variable: Some(variable.into()),
            path: self.request.path.clone(),
            content_type: body.content_type.clone(),
            body: body.text(reply.is_some())?,
        });
        Some(ModelCall { reply, raw, ..ModelCall::new(Party::Target, self.key) })
    }
}
