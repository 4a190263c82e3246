//! Reading the reply of an `http` target: JSON, text, or a stream of events.

use reqwest::header::HeaderMap;
use runlines_core::Completeness;
use runlines_core::json::{from_slice_lossy, has_text};
use runlines_core::suite::HttpTarget;
use runlines_core::text::excerpt;
use serde_json::Value;

use super::body::{Body, unlabelled_lines};
use super::events::{NO_PATH, reply_from_stream};
use crate::target::reply_json::{
    at_path, each_of, flaw_in, on_the_way, reports_error, set_at, words_at,
};
use crate::target::target_reply::TargetReply;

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
            let lines = (whole.is_err() && target.reply.is_some()).then(|| unlabelled_lines(text));
            if let Some(events) = lines.flatten() {
                return reply_of(target, headers, &Body::Events(events));
            }
            (reply_from_document(target, text, whole.as_ref()), whole.iter().collect())
        }
        Body::Events(events) => (
            reply_from_stream(target, events),
            events.iter().map(|event| &event.document).collect(),
        ),
    };
    (account, session_id_in(target, headers, documents.into_iter()))
}

pub(super) fn session_id_in<'a>(
    target: &HttpTarget,
    headers: &HeaderMap,
    documents: impl DoubleEndedIterator<Item = &'a Value>,
) -> Option<Value> {
    let path = target.session_id.as_deref()?;
    match path.strip_prefix("header:") {
        Some(name) => Some(headers.get(name.trim())?.to_str().ok()?.into()),
        None => documents.rev().find_map(|document| set_at(document, path)).cloned(),
    }
}

/// A stream may repeat the conversation, which is `messages`.
pub(super) fn without_echoes(mut reply: TargetReply, messages: &Value) -> TargetReply {
    let is_echo = |text: &String| each_of(messages).any(|message| message["content"] == *text);
    reply.trace.other_text.retain(|text| !is_echo(text));
    reply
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
    let with_result = |call: &Value| {
        let answers =
            |message: &&Value| call["id"].is_string() && message["tool_call_id"] == call["id"];
        let mut call = call.clone();
        turn.iter().find(answers).into_iter().for_each(|it| call["result"] = it["content"].clone());
        call
    };
    let calls: Vec<_> = own().flat_map(|it| each_of(&it["tool_calls"])).map(with_result).collect();
    account.add_calls(calls.iter());
}
