//! The likely request of an API, and the likely places of things in its reply.

use runlines_core::json::from_slice_lossy;
use runlines_core::suite::Protocol;
use runlines_core::text::excerpt;
use serde_json::{Map, Value, json};

use super::body::{Body, unlabelled_lines};
use super::stream_event::StreamEvent;
use super::transport::Received;
use crate::target::reply_json::{at_path, each_of, words_at};

const MESSAGE_KEYS: &str =
    "message query input text prompt question content user_input user_message msg q";
const HISTORY_KEYS: &str = "messages history conversation";
const SESSION_KEYS: &str =
    "session_id sessionId conversation_id conversationId thread_id threadId chat_id chatId session";
const ANSWER_PATHS: &str = "choices.0.message.content choices.0.delta.content reply answer response \
    output output_text result delta token text content message.content message messages.-1.content";
const CALL_PATHS: &str =
    "choices.0.message.tool_calls message.tool_calls tool_calls toolCalls tools_used";
/// Keys under which an API may put all of its reply.
const WRAPPERS: [&str; 5] = ["", "data.", "result.", "response.", "output."];

/// For a server that does not describe its request. It ignores the keys that it does not know.
pub(super) fn usual_body() -> Value {
    let mut body: Value =
        MESSAGE_KEYS.split(' ').take(6).map(|key| (key, "{{ message }}")).collect();
    body["messages"] = "{{ messages }}".into();
    body
}

/// From the schema of the body that is posted to `path`. `None` if a required key is not known.
pub(super) fn body_from_openapi(description: &Value, path: &str) -> Option<Value> {
    let written = &description["paths"][path]["post"]["requestBody"]["content"];
    let written = &written["application/json"]["schema"];
    let referred =
        written["$ref"].as_str().and_then(|to| description.pointer(to.strip_prefix('#')?));
    let schema = referred.unwrap_or(written);
    let fields = schema["properties"].as_object()?;
    let find = |keys: &'static str| keys.split(' ').find(|key| fields.contains_key(*key));
    let mut body = Map::new();
    body.extend(find(MESSAGE_KEYS).map(|key| (key.into(), json!("{{ message }}"))));
    // Beside a message, a history would have that message a second time.
    let history = find(HISTORY_KEYS).filter(|key| *key == "messages" || body.is_empty());
    body.extend(history.map(|key| (key.into(), json!("{{ messages }}"))));
    let says_something = !body.is_empty();
    body.extend(find(SESSION_KEYS).map(|key| (key.into(), json!("{{ session_id }}"))));
    let is_whole =
        each_of(&schema["required"]).filter_map(Value::as_str).all(|key| body.contains_key(key));
    (says_something && is_whole).then_some(body.into())
}

pub(super) fn protocol_of(events: &[StreamEvent]) -> Option<Protocol> {
    let has = |kind: &str| events.iter().any(|event| event.document["type"] == kind);
    let has_text = events.iter().map(|event| &event.document).any(|event| {
        event["type"] == "text-delta" && event["id"].is_string() && event["delta"].is_string()
    });
    match () {
        () if has("RUN_STARTED") => Some(Protocol::AgUi),
        () if has("start-step") || has("text-start") && has_text => Some(Protocol::AiSdk),
        () => None,
    }
}

/// The keys `reply`, `tool_calls` and `session_id` of a target, as far as the reply shows them.
pub(super) fn paths_in(
    received: &Received,
    sent: &Value,
    values: &Value,
) -> Result<Vec<(&'static str, String)>, String> {
    let of_events = |events: &[StreamEvent]| -> Vec<Value> {
        events.iter().filter(|event| event.could_have_words()).map(|e| e.document.clone()).collect()
    };
    let documents = match &received.body {
        Body::Events(events) => of_events(events),
        Body::Whole(text) if text.trim_start().starts_with('<') => {
            return Err("it answered with a web page\nGive the address of the agent's API.".into());
        }
        Body::Whole(text) => match from_slice_lossy(text.as_bytes()) {
            Ok(document) => vec![document],
            Err(_) => of_events(&unlabelled_lines(text).unwrap_or_default()),
        },
    };
    if documents.iter().any(Value::is_string) {
        return Ok(vec![("reply", "$".into())]);
    }
    let Some(first) = documents.iter().find(|document| document.is_object() || document.is_array())
    else {
        return Ok(Vec::new());
    };
    let find = |paths: &str, fits: &dyn Fn(&Value, &str) -> bool| {
        let all = paths
            .split_whitespace()
            .flat_map(|path| WRAPPERS.map(|outer| format!("{outer}{path}")));
        let counted = all.map(|path| (documents.iter().filter(|it| fits(it, &path)).count(), path));
        // The path that most events have, and of those the first.
        counted
            .filter(|(count, _)| *count > 0)
            .min_by_key(|(count, _)| std::cmp::Reverse(*count))
            .map(|found| found.1)
    };
    let is_answer = |document: &Value, path: &str| {
        let is_text = |it: &Value| it.is_string() || it[0]["text"].is_string();
        at_path(document, path).is_some_and(is_text)
            && words_at(document, path)
                .is_some_and(|words| !words.is_empty() && values["message"] != words)
    };
    let reply = find(ANSWER_PATHS, &is_answer).ok_or_else(|| {
        let shown = excerpt(&first.to_string(), 200);
        format!("cannot tell where its reply has the answer: {shown}\nWrite `target.http.reply` yourself.")
    })?;
    let calls = match reply.strip_suffix(".content").filter(|outer| outer.starts_with("choices")) {
        Some(message) => Some(format!("{message}.tool_calls")),
        None => find(CALL_PATHS, &|it, path| at_path(it, path).is_some_and(Value::is_array)),
    };
    let is_given_out = |it: &Value, path: &str| {
        at_path(it, path).is_some_and(|id| id.is_string() && *id != values["session_id"])
    };
    let session =
        find(SESSION_KEYS, &is_given_out).filter(|_| sent.to_string().contains("{{ session_id }}"));
    let found = [("reply", Some(reply)), ("tool_calls", calls), ("session_id", session)];
    Ok(found.into_iter().filter_map(|(key, path)| Some((key, path?))).collect())
}
