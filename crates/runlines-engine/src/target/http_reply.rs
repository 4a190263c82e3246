//! Reading the reply of an `http` target: JSON, text, or a stream of events.

use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use runlines_core::suite::HttpTarget;
use runlines_core::text::{excerpt, text_of, with_causes};
use serde_json::Value;
use sse_stream::SseStream;

use super::said::Account;
use crate::capture::MAX_BODY_BYTES;
use crate::event::Party;
use crate::trial::Halt;

pub(super) enum Body {
    Whole(String),
    /// The data of each event.
    Events(Vec<String>),
}

pub(super) async fn read_body(response: Response) -> Result<Body, String> {
    let kind = response.headers().get(CONTENT_TYPE);
    let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let mut size = 0;
    let pieces = response.bytes_stream().map(move |piece| {
        let piece =
            piece.map_err(|error| std::io::Error::other(with_causes(&error.without_url())))?;
        size += piece.len();
        if size > MAX_BODY_BYTES {
            return Err(std::io::Error::other(format!(
                "its reply is over {} MiB",
                MAX_BODY_BYTES >> 20
            )));
        }
        Ok(piece)
    });
    if !is_stream {
        let pieces: Vec<_> = pieces.try_collect().await.map_err(|error| error.to_string())?;
        return Ok(Body::Whole(String::from_utf8_lossy(&pieces.concat()).into_owned()));
    }
    let mut events = std::pin::pin!(SseStream::from_bytes_stream(pieces));
    let mut data = Vec::new();
    while let Some(event) = events.try_next().await.map_err(|error| error.to_string())? {
        match (event.event.as_deref(), event.data) {
            (Some("error"), said) => {
                return Err(format!("its stream failed: {}", said.unwrap_or_default()));
            }
            (_, Some(done)) if done.trim() == "[DONE]" => break,
            (_, said) => data.extend(said),
        }
    }
    Ok(Body::Events(data))
}

/// The answer, and the session id if the reply has one.
pub(super) fn reply_of(
    target: &HttpTarget,
    headers: &HeaderMap,
    body: &Body,
) -> Result<(Account, Option<Value>), Halt> {
    let texts = match body {
        Body::Whole(text) => std::slice::from_ref(text),
        Body::Events(data) => data,
    };
    let documents: Vec<Value> =
        texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
    let found = |path: &str| -> Vec<&Value> {
        documents
            .iter()
            .filter_map(|document| at_path(document, path))
            .filter(|v| !v.is_null())
            .collect()
    };
    let failed = |what: String| {
        let shown = excerpt(texts.last().map_or("", String::as_str), 200);
        Halt::error(Party::Target, format!("{what}: {shown}"))
    };
    if found("error").into_iter().any(|error| *error != false && *error != "") {
        return Err(failed("its reply holds an error".into()));
    }
    let answer = match target.reply.as_deref().map(|path| (path, found(path))) {
        None => texts.concat(),
        Some((path, pieces)) if pieces.is_empty() => {
            let unreadable =
                texts.first().and_then(|text| serde_json::from_str::<Value>(text).err());
            return Err(failed(match unreadable.filter(|_| documents.is_empty()) {
                Some(error) => format!("its reply cannot be read as JSON ({error})"),
                None => format!("its reply has nothing at `{path}`"),
            }));
        }
        Some((_, pieces)) => pieces.into_iter().map(text_of).collect(),
    };
    let tool_calls: Option<Vec<Value>> = target.tool_calls.as_deref().and_then(|path| {
        let lists = found(path);
        // A stream shows calls only as they happen. A document without the list shows nothing.
        let is_observed =
            matches!(body, Body::Events(_)) || documents.iter().any(|d| at_path(d, path).is_some());
        let calls = lists
            .into_iter()
            .flat_map(|list| list.as_array().cloned().unwrap_or(vec![list.clone()]));
        is_observed.then(|| calls.collect())
    });
    let session_id =
        target.session_id.as_deref().and_then(|path| match path.strip_prefix("header:") {
            Some(name) => Some(headers.get(name.trim())?.to_str().ok()?.into()),
            None => found(path).pop().cloned(),
        });
    Ok((Account::with_tools(answer, tool_calls.as_deref())?, session_id))
}

/// The value at a path such as `choices.0.text` or `$.choices[-1].text`.
pub(super) fn at_path<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    let mut keys =
        path.trim_start_matches('$').split(['.', '[', ']']).filter(|key| !key.is_empty());
    keys.try_fold(document, |value, key| match (value, key.parse::<isize>()) {
        (Value::Array(items), Ok(index @ 0..)) => items.get(index.unsigned_abs()),
        (Value::Array(items), Ok(back)) => items.get(items.len().checked_add_signed(back)?),
        _ => value.get(key),
    })
}
