//! The body of a reply: one document, or a stream of events in SSE or in lines of JSON.

use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use runlines_core::text::with_causes;
use sse_stream::SseStream;

use super::stream_event::StreamEvent;
use crate::capture::MAX_BODY_BYTES;

pub(super) enum Body {
    Whole(String),
    Events(Vec<StreamEvent>),
}

pub(super) fn too_large() -> String {
    format!("its reply is over {} MiB", MAX_BODY_BYTES >> 20)
}

/// After an error, `body` has the events that came before it.
pub(super) async fn read_body(response: Response, body: &mut Body) -> Result<(), String> {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.unwrap_or_default().to_ascii_lowercase();
    let is_success = response.status().is_success();
    let mut size = 0;
    let mut pieces = response.bytes_stream().map(move |piece| {
        let piece =
            piece.map_err(|error| std::io::Error::other(with_causes(&error.without_url())))?;
        size += piece.len();
        if size > MAX_BODY_BYTES { Err(std::io::Error::other(too_large())) } else { Ok(piece) }
    });
    let is_lines = is_success && ["ndjson", "jsonl", "json-lines"].iter().any(|k| kind.contains(k));
    if !is_lines && !kind.starts_with("text/event-stream") {
        let pieces: Vec<_> = pieces.try_collect().await.map_err(|error| error.to_string())?;
        *body = Body::Whole(String::from_utf8_lossy(&pieces.concat()).into_owned());
        return Ok(());
    }
    *body = Body::Events(Vec::new());
    let Body::Events(kept) = body else { return Ok(()) };
    if is_lines {
        let mut unfinished = Vec::new();
        while let Some(piece) = pieces.try_next().await.map_err(|error| error.to_string())? {
            let whole = piece.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
            if whole > 0 {
                unfinished.extend(&piece[..whole]);
                kept.extend(events_in_lines(&String::from_utf8_lossy(&unfinished)));
                unfinished.clear();
            }
            unfinished.extend(&piece[whole..]);
        }
        kept.extend(events_in_lines(&String::from_utf8_lossy(&unfinished)));
        return Ok(());
    }
    // Without its blank line, a last event would be dropped.
    let end = futures_util::stream::iter([Ok("\n\n".into())]);
    let mut events = std::pin::pin!(SseStream::from_bytes_stream(pieces.chain(end)));
    while let Some(event) = events.try_next().await.map_err(|error| error.to_string())? {
        let data = event.data.unwrap_or_default();
        match event.event.as_deref() {
            Some("error") => return Err(format!("its stream failed: {data}")),
            _ if data.trim() == "[DONE]" => {
                kept.push(StreamEvent::end());
                break;
            }
            None if data.is_empty() => {}
            name => kept.push(StreamEvent::new(name, data)),
        }
    }
    Ok(())
}

fn events_in_lines(text: &str) -> impl Iterator<Item = StreamEvent> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| StreamEvent::new(None, line.to_owned()))
}

/// The events of a body that is lines of JSON, although its content type does not say so.
pub(super) fn unlabelled_lines(text: &str) -> Option<Vec<StreamEvent>> {
    let mut events = events_in_lines(text);
    let first = events.next().filter(|first| first.document.is_object())?;
    Some([first, events.next()?].into_iter().chain(events).collect())
}
