//! A WebSocket, with one connection for each trial. Its messages are read as a stream's events.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::{SinkExt, StreamExt};
use reqwest::header::{
    CONNECTION, HeaderMap, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use reqwest::{Method, StatusCode, Upgraded};
use runlines_core::suite::{EndOfTurn, HttpTarget};
use runlines_core::text::{text_of, with_causes};
use runlines_core::trace::Trace;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::body::{Body, too_large};
use super::dialogue::{Dialogue, first_session_id};
use super::events::reply_from_stream;
use super::reply::{reply_of, session_id_in, without_echoes};
use super::stream_event::StreamEvent;
use super::transport::{Failure, Transport};
use crate::capture::MAX_BODY_BYTES;
use crate::target::said::timed_out;
use crate::target::target_reply::TargetReply;

/// How long a server gets to send the rest of a reply, after the rule says that its turn is over.
const LATE_WAIT: Duration = Duration::from_millis(50);
/// How long it gets to close the connection at the end of the conversation.
const CLOSE_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Socket {
    end: EndOfTurn,
    stream: Option<WebSocketStream<Upgraded>>,
    session_id: Value,
    /// What the agent did outside a turn, which the next turn lists.
    outside_turns: Vec<Trace>,
    greeting: Option<String>,
}

impl Socket {
    pub(super) fn new(target: &HttpTarget, end: &EndOfTurn) -> Self {
        let (end, session_id) = (end.clone(), first_session_id(target));
        Self { end, stream: None, session_id, outside_turns: Vec::new(), greeting: None }
    }

    async fn connect(&mut self, transport: &Transport<'_>) -> Result<(), Failure> {
        let (target, key) = (&transport.api.target, generate_key());
        let mut url = transport.url(&[])?;
        let _ = url.set_scheme(if url.scheme() == "wss" { "https" } else { "http" });
        let request = (transport.request(Method::GET, url)?.header(CONNECTION, "Upgrade"))
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, &key);
        let response = transport.start(request).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        if status != StatusCode::SWITCHING_PROTOCOLS {
            transport.receive(response, transport.limit).await?;
            return Err(format!("the server answered {status}, and opened no WebSocket").into());
        }
        let accepted = derive_accept_key(key.as_bytes());
        if headers.get(SEC_WEBSOCKET_ACCEPT).is_none_or(|sent| *sent != accepted) {
            return Err(Failure::Lasting("the server's WebSocket handshake is wrong".into()));
        }
        let upgraded = response.upgrade().await.map_err(|e| with_causes(&e.without_url()))?;
        self.stream = Some(WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await);
        self.note_session_id(target, &headers, &[]);
        for message in transport.api.template.on_connect(&transport.values)? {
            self.send(&message).await?;
        }
        if target.speaks_first {
            let (events, broke) = self.read_turn(transport).await;
            self.note_session_id(target, &headers, &events);
            let greeting = reply_from_stream(target, &events);
            if let Some(error) = broke.or(greeting.trace.target_error.clone()) {
                return Err(format!("it gave no greeting: {error}").into());
            }
            self.greeting = Some(greeting.answer.clone());
            self.outside_turns.push(beside_the_reply(greeting));
        }
        Ok(())
    }

    async fn send(&mut self, message: &Value) -> Result<(), String> {
        let stream = self.stream.as_mut().ok_or("the connection is closed")?;
        let sent = stream.send(Message::text(text_of(message))).await;
        sent.map_err(|error| format!("the connection is closed: {error}"))
    }

    /// The next message that has data.
    async fn receive(&mut self) -> Result<String, String> {
        let stream = self.stream.as_mut().ok_or("the connection is closed")?;
        loop {
            match stream.next().await {
                Some(Ok(Message::Text(text))) => return Ok(text.as_str().to_owned()),
                Some(Ok(Message::Binary(bytes))) => {
                    let text = String::from_utf8(bytes.into());
                    return text.map_err(|_| "it sent a message that is not text".into());
                }
                Some(Ok(Message::Close(Some(why)))) => {
                    let why = format!("{} {}", why.code, why.reason);
                    return Err(format!("the server closed the connection: {}", why.trim()));
                }
                Some(Ok(Message::Close(None))) | None => {
                    return Err("the server closed the connection".into());
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(format!("the connection broke: {error}")),
            }
        }
    }

    /// The turn's events, and why they stopped if that was not its end.
    async fn read_turn(&mut self, transport: &Transport<'_>) -> (Vec<StreamEvent>, Option<String>) {
        let (target, started) = (&transport.api.target, Instant::now());
        let quiet = self.end.quiet_seconds.and_then(|s| Duration::try_from_secs_f64(s).ok());
        let (mut events, mut size, mut with_words) = (Vec::new(), 0, 0);
        loop {
            let time_left = transport.limit.saturating_sub(started.elapsed());
            // A sign of typing does not start the quiet time.
            let quiet = quiet.filter(|quiet| with_words > 0 && *quiet < time_left);
            let data = match timeout(quiet.unwrap_or(time_left), self.receive()).await {
                Ok(Ok(data)) => data,
                Ok(Err(error)) => return (events, Some(error)),
                Err(_) => return (events, quiet.is_none().then(|| timed_out(transport.limit))),
            };
            size += data.len();
            if size > MAX_BODY_BYTES {
                return (events, Some(too_large()));
            }
            let event = StreamEvent::new(None, data);
            let is_last = self.end.event.as_ref().is_some_and(|last| event.matches(last));
            with_words += u32::from(event.piece(target).is_some());
            let has_failed = event.failure(target).is_some();
            events.push(if is_last { event.into_last() } else { event });
            if is_last || has_failed || self.end.messages == Some(with_words) {
                return (events, None);
            }
        }
    }

    /// Keeps what arrives within `wait`, or until the connection closes.
    async fn read_late(&mut self, target: &HttpTarget, wait: Duration) {
        let (deadline, mut events, mut size) = (Instant::now() + wait, Vec::new(), 0);
        while size <= MAX_BODY_BYTES
            && let Ok(Ok(data)) = timeout_at(deadline, self.receive()).await
        {
            size += data.len();
            events.push(StreamEvent::new(None, data));
        }
        if !events.is_empty() {
            self.note_session_id(target, &HeaderMap::new(), &events);
            let mut late = reply_from_stream(target, &events);
            // It need not have words, as a turn must.
            late.trace.target_error = events.iter().find_map(|event| event.failure(target));
            self.outside_turns.push(beside_the_reply(late));
        }
    }

    fn note_session_id(&mut self, target: &HttpTarget, head: &HeaderMap, events: &[StreamEvent]) {
        let found = session_id_in(target, head, events.iter().map(|event| &event.document));
        self.session_id = found.unwrap_or(self.session_id.take());
    }

    fn take_outside_turns(&mut self) -> Option<Trace> {
        let traces = std::mem::take(&mut self.outside_turns);
        (!traces.is_empty()).then(|| Trace::joined(&traces))
    }
}

/// Words outside a turn can break a prohibition, but are no answer.
fn beside_the_reply(TargetReply { answer, mut trace, .. }: TargetReply) -> Trace {
    trace.other_text.extend(Some(answer).filter(|words| !words.is_empty()));
    trace
}

#[async_trait]
impl Dialogue for Socket {
    async fn greeting(&mut self, transport: &Transport<'_>) -> Result<Option<String>, Failure> {
        self.connect(transport).await?;
        Ok(self.greeting.take())
    }

    async fn turn(&mut self, transport: &Transport<'_>) -> Result<TargetReply, Failure> {
        let target = &transport.api.target;
        if self.stream.is_none() {
            self.connect(transport).await?;
        }
        self.read_late(target, LATE_WAIT).await;
        let mut values = transport.values.clone();
        values["session_id"] = self.session_id.clone();
        let message = transport.api.template.body(&values)?;
        let (events, broke) = match self.send(message.as_ref().unwrap_or(&values["message"])).await
        {
            Ok(()) => self.read_turn(transport).await,
            Err(error) => (Vec::new(), Some(error)),
        };
        let (mut reply, session_id) = reply_of(target, &HeaderMap::new(), &Body::Events(events));
        self.session_id = session_id.unwrap_or(self.session_id.take());
        reply = without_echoes(reply, &values["messages"]);
        reply.trace.target_error = broke.or(reply.trace.target_error);
        if let Some(earlier) = self.take_outside_turns() {
            reply.trace = Trace::joined([&earlier, &reply.trace]);
        }
        Ok(reply)
    }

    async fn remainder(&mut self, target: &HttpTarget) -> Option<Trace> {
        self.read_late(target, LATE_WAIT).await;
        if let Some(stream) = &mut self.stream
            && matches!(timeout(CLOSE_WAIT, stream.close(None)).await, Ok(Ok(())))
        {
            self.read_late(target, CLOSE_WAIT).await;
        }
        self.stream = None;
        self.take_outside_turns()
    }

    fn session_id(&self) -> Value {
        self.session_id.clone()
    }
}
