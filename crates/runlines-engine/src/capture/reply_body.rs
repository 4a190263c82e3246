//! The body of a provider's reply: passed on as it comes, and kept as text.

use std::io;

use axum::http::header::CONTENT_TYPE;
use bytes::Bytes;
use runlines_llm::wire::event_stream;
use tokio::sync::mpsc::UnboundedSender;

use crate::event::{Party, RawReply};
use crate::trial::Halt;

pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;
const STREAMS: [&str; 3] =
    ["text/event-stream", "application/x-ndjson", event_stream::CONTENT_TYPE];
/// What shows that a stream has said all that an agent could act on.
#[rustfmt::skip]
const ENDS: &[&str] = &[
    "\"finish_reason\":\"", "\"finish_reason\": \"", "[DONE]", "message_delta",
    "response.completed", "response.incomplete", "\"finishReason\"", "\"blockReason\"",
    "\"done\":true", "\"done\": true", "messageStop",
];

pub(super) type ToAgent = UnboundedSender<io::Result<Bytes>>;

pub(super) struct ReplyBody {
    pub(super) content_type: String,
    pub(super) bytes: Vec<u8>,
    /// The connection broke before its end.
    pub(super) is_cut: bool,
    /// How much of it the agent has.
    sent: usize,
}

impl ReplyBody {
    /// Passes a stream on as it comes, but keeps back its end, and the whole of any other reply,
    /// so that the journal can have it first.
    pub(super) async fn read(reply: &mut reqwest::Response, agent: &ToAgent) -> Result<Self, Halt> {
        let content_type = reply.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or("application/json").to_owned();
        let mut passes = STREAMS.iter().any(|stream| content_type.starts_with(stream));
        let (mut bytes, mut sent, mut searched) = (Vec::new(), 0, 0);
        let is_cut = loop {
            let piece = match reply.chunk().await {
                Ok(Some(piece)) => piece,
                end => break end.is_err(),
            };
            bytes.extend(&piece);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(Halt::error(Party::Target, "a model's reply is over the size limit"));
            }
            passes = passes && !has_end(&content_type, &bytes, &mut searched);
            if passes {
                sent = bytes.len();
                let _ = agent.send(Ok(piece));
            }
        };
        Ok(Self { content_type, bytes, is_cut, sent })
    }

    /// What was kept back.
    pub(super) fn rest(&self) -> Bytes {
        Bytes::copy_from_slice(&self.bytes[self.sent..])
    }

    /// As the journal keeps it. `None` for bytes that are no text, unless they were read as chat.
    pub(super) fn text(&self, is_chat: bool) -> Option<String> {
        match str::from_utf8(&self.bytes) {
            _ if is_binary_stream(&self.content_type) => Some(event_stream::to_text(&self.bytes)),
            Ok(text) => Some(text.to_owned()),
            Err(_) => is_chat.then(|| String::from_utf8_lossy(&self.bytes).into_owned()),
        }
    }
}

/// The bytes that the agent got when `stored` was recorded.
pub(super) fn bytes_of(stored: &RawReply) -> Vec<u8> {
    match is_binary_stream(&stored.content_type) {
        true => event_stream::from_text(&stored.body),
        false => stored.body.clone().into_bytes(),
    }
}

fn is_binary_stream(content_type: &str) -> bool {
    content_type.starts_with(event_stream::CONTENT_TYPE)
}

/// Looks at what came after `searched`, and moves that on.
fn has_end(content_type: &str, bytes: &[u8], searched: &mut usize) -> bool {
    let recent = if is_binary_stream(content_type) {
        let mut rest = &bytes[*searched..];
        let text = event_stream::take_text(&mut rest);
        *searched = bytes.len() - rest.len();
        text.into()
    } else {
        let from = std::mem::replace(searched, bytes.len()).saturating_sub(32);
        String::from_utf8_lossy(&bytes[from..])
    };
    ENDS.iter().any(|end| recent.contains(end))
}
