//! Reading the reply of an `http` target: JSON, text, or a stream of events.

use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use runlines_core::Completeness;
use runlines_core::json::{from_slice_lossy, has_text};
use runlines_core::suite::HttpTarget;
use runlines_core::text::{excerpt, with_causes};
use serde_json::Value;
use sse_stream::SseStream;

use super::http_events::{NO_PATH, StreamEvent, reply_from_stream};
use super::reply_json::{at_path, each_of, flaw_in, on_the_way, reports_error, set_at, words_at};
use super::target_reply::TargetReply;
use crate::capture::MAX_BODY_BYTES;

pub(super) enum Body {
    Whole(String),
    Events(Vec<StreamEvent>),
}

/// After an error, `body` has the events that came before it.
pub(super) async fn read_body(response: Response, body: &mut Body) -> Result<(), String> {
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
        *body = Body::Whole(String::from_utf8_lossy(&pieces.concat()).into_owned());
        return Ok(());
    }
    *body = Body::Events(Vec::new());
    let Body::Events(kept) = body else { return Ok(()) };
    // Without its blank line, a last event would be dropped.
    let end = futures_util::stream::iter([Ok("\n\n".into())]);
    let mut events = std::pin::pin!(SseStream::from_bytes_stream(pieces.chain(end)));
    while let Some(event) = events.try_next().await.map_err(|error| error.to_string())? {
        let data = event.data.unwrap_or_default();
        match event.event.as_deref() {
            Some("error") => return Err(format!("its stream failed: {data}")),
            _ if data.trim() == "[DONE]" => {
                kept.push(StreamEvent::new(Some("done"), String::new()));
                break;
            }
            None if data.is_empty() => {}
            name => kept.push(StreamEvent::new(name, data)),
        }
    }
    Ok(())
}

/// The turn, and the session id if the reply has one.
pub(super) fn reply_of(
    target: &HttpTarget,
    headers: &HeaderMap,
    body: &Body,
) -> (TargetReply, Option<Value>) {
    let whole;
    let (account, documents): (_, Vec<&Value>) = match body {
        Body::Whole(text) => {
            whole = from_slice_lossy::<Value>(text.as_bytes());
            (reply_from_document(target, text, whole.as_ref()), whole.iter().collect())
        }
        Body::Events(events) => (
            reply_from_stream(target, events),
            events.iter().map(|event| &event.document).collect(),
        ),
    };
    let session_id =
        target.session_id.as_deref().and_then(|path| match path.strip_prefix("header:") {
            Some(name) => Some(headers.get(name.trim())?.to_str().ok()?.into()),
            None => documents.iter().rev().find_map(|document| set_at(document, path)).cloned(),
        });
    (account, session_id)
}

fn reply_from_document(
    target: &HttpTarget,
    text: &str,
    parsed: Result<&Value, &serde_json::Error>,
) -> TargetReply {
    let document = parsed.unwrap_or(&Value::Null);
    let shown = |what: String| format!("{what}: {}", excerpt(text, 200));
    let answer = match &target.reply {
        Some(path) => words_at(document, path),
        None => Some(text.to_owned()),
    };
    let mut account = TargetReply::of_text(answer.clone().unwrap_or_default());
    let listed = target.tool_calls.as_deref().map(|path| (path, at_path(document, path)));
    account.trace.coverage.tool_calls = match listed {
        Some((_, Some(calls))) => {
            account.add_calls(each_of(calls));
            Completeness::Complete
        }
        Some((path, None)) if omits_no_calls(document, path) => Completeness::Complete,
        Some((path, None)) => Completeness::Partial(format!("its reply has nothing at `{path}`")),
        None => Completeness::partial(NO_PATH),
    };
    target.reply.iter().for_each(|path| add_earlier_messages(&mut account, document, path));
    let has_calls = account.trace.tool_calls().next().is_some();
    let missing =
        target.reply.as_ref().filter(|_| answer.is_none()).and_then(|path| match parsed {
            Err(error) => Some(format!("its reply cannot be read as JSON ({error})")),
            // A turn may be all calls, but only where the path shows that it is the right one.
            Ok(_) if has_calls && at_path(document, path).is_some() => None,
            Ok(_) => Some(format!("its reply has nothing at `{path}`")),
        });
    // A body of several lines of JSON tells of an error in its last.
    let last_line = text.trim().rsplit_once('\n').and_then(|(_, line)| line.parse::<Value>().ok());
    let has_failed = reports_error(last_line.as_ref().unwrap_or(document), target.reply.as_deref());
    account
        .with_error(has_failed.then(|| shown("its reply reports an error".into())))
        .with_error(flaw_in(document).map(str::to_owned))
        .with_error(missing.map(shown))
}

/// OpenAI's message leaves `tool_calls` out when it has none.
fn omits_no_calls(document: &Value, path: &str) -> bool {
    let message = on_the_way(document, path).pop().and_then(Value::as_object);
    path.ends_with(".tool_calls")
        && message.is_some_and(|members| {
            let is_plain = |(key, value): (&String, &Value)| {
                ["role", "content"].contains(&key.as_str())
                    || key.contains("reasoning")
                    || !has_text(value)
            };
            members.get("role").is_some_and(|role| role == "assistant")
                && members.iter().all(is_plain)
        })
}

/// Where the answer is the last of a list of messages, the agent's earlier ones in the same turn.
fn add_earlier_messages(account: &mut TargetReply, document: &Value, path: &str) {
    let Some((list, rest)) = path.split_once("-1") else { return };
    let Some([earlier @ .., _]) =
        at_path(document, list).and_then(Value::as_array).map(Vec::as_slice)
    else {
        return;
    };
    let is_from = |message: &Value, roles: [&str; 2]| {
        roles.iter().any(|role| message["role"] == *role || message["type"] == *role)
    };
    let turn =
        earlier.rsplit(|message| is_from(message, ["user", "human"])).next().unwrap_or_default();
    let own = || turn.iter().filter(|message| is_from(message, ["assistant", "ai"]));
    account.beside_calls.extend(own().filter_map(|message| words_at(message, rest)));
    account.add_calls(own().flat_map(|message| each_of(&message["tool_calls"])));
}
