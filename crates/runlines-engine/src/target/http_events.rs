//! The event stream of an `http` target. The suite names where the words and the calls are, so
//! anything else in the stream is either plain bookkeeping or unread.

use std::collections::BTreeMap;

use runlines_core::Completeness;
use runlines_core::json::from_slice_lossy;
use runlines_core::suite::HttpTarget;
use runlines_core::text::{excerpt, text_of};
use serde_json::Value;

use super::account::{Account, flaw_in, tool_use};
use super::http_reply::{NO_PATH, each_of, reports_error, set_at};

const TOOL_WORDS: [&str; 5] = ["tool", "function", "call", "action", "invocation"];
const REASONING_WORDS: [&str; 3] = ["reasoning", "thinking", "thought"];
const ERROR_WORDS: [&str; 4] = ["error", "failed", "failure", "abort"];
/// An event whose kind has one of these words frames the reply or tells of its progress.
const FRAMING_WORDS: [&str; 22] = [
    "start",
    "started",
    "created",
    "end",
    "stop",
    "done",
    "finish",
    "finished",
    "complete",
    "completed",
    "final",
    "ping",
    "heartbeat",
    "status",
    "progress",
    "usage",
    "metadata",
    "session",
    "source",
    "citation",
    "text",
    "token",
];
/// The last words of keys whose text is never speech and never names a call.
const BOOKKEEPING: [&str; 20] = [
    "id",
    "type",
    "event",
    "kind",
    "object",
    "role",
    "model",
    "provider",
    "status",
    "state",
    "reason",
    "created",
    "at",
    "time",
    "timestamp",
    "fingerprint",
    "tier",
    "usage",
    "obfuscation",
    "version",
];

pub(super) struct StreamEvent {
    /// The words of its name and of its `type`.
    kind: Vec<String>,
    data: String,
    /// Null if the data is not JSON.
    pub(super) document: Value,
}

impl StreamEvent {
    pub(super) fn new(name: Option<&str>, data: String) -> Self {
        let document: Value = from_slice_lossy(data.as_bytes()).unwrap_or_default();
        let named = ["type", "event", "kind"].iter().filter_map(|key| document[key].as_str());
        let kind = name.into_iter().chain(named).flat_map(words_of).collect();
        Self { kind, data, document }
    }

    fn is(&self, words: &[&str]) -> bool {
        has_one_of(&self.kind, words)
    }

    /// A tool's error is the agent's to handle.
    fn failure(&self) -> Option<String> {
        let has_failed = self.is(&ERROR_WORDS) || reports_error(&self.document);
        let failure =
            has_failed.then(|| format!("its stream holds an error: {}", excerpt(&self.data, 200)));
        failure
            .or_else(|| flaw_in(&self.document).map(str::to_owned))
            .filter(|_| !self.is(&TOOL_WORDS))
    }
}

pub(super) fn account_of_stream(target: &HttpTarget, events: &[StreamEvent]) -> Account {
    let at = |event, path: &Option<String>| set_at(event, path.as_deref()?);
    let calls = events.iter().filter_map(|event| at(&event.document, &target.tool_calls));
    let calls: Vec<&Value> = calls.flat_map(each_of).collect();
    // By these, other events show that they tell of a call that is known.
    let mut known: Vec<String> = calls.iter().map(|call| tool_use(call).tool_name).collect();
    known.extend(calls.iter().filter_map(|call| call["id"].as_str().map(str::to_owned)));

    let (mut answer, mut has_pieces, mut unread) = (String::new(), false, None);
    let mut other_text = BTreeMap::<String, String>::new();
    for event in events.iter().filter(|event| !event.is(&REASONING_WORDS)) {
        let is_about_tools = event.is(&TOOL_WORDS);
        let piece = at(&event.document, &target.reply).filter(|_| !is_about_tools);
        has_pieces |= piece.is_some();
        answer += &match (piece, &target.reply) {
            (Some(piece), _) => text_of(piece),
            (None, None) if !event.is(&ERROR_WORDS) => event.data.clone(),
            _ => String::new(),
        };
        let paths = [&target.tool_calls, &target.session_id];
        let read: Vec<_> =
            paths.iter().filter_map(|path| at(&event.document, path)).chain(piece).collect();
        let mut rest = Vec::new();
        match &event.document {
            Value::Object(_) | Value::Array(_) => texts_in(&event.document, "", &read, &mut rest),
            _ if target.reply.is_some() && !event.data.trim().is_empty() => {
                rest.push((String::new(), &*event.data))
            }
            _ => {}
        }
        let is_tool_key = |path: &str| has_one_of(&words_of(path), &TOOL_WORDS);
        let names_a_tool = is_about_tools || rest.iter().any(|(path, _)| is_tool_key(path));
        let is_unknown = read.is_empty() && !rest.is_empty() && !event.is(&FRAMING_WORDS);
        let is_read =
            at(&event.document, &target.tool_calls).is_some_and(|calls| each_of(calls).len() > 0);
        if (names_a_tool || is_unknown) && !is_read && !mentions(&event.document, &known) {
            unread.get_or_insert(event);
        }
        for (path, text) in
            rest.into_iter().filter(|(path, _)| !is_about_tools && !is_tool_key(path))
        {
            *other_text.entry(format!("{:?} {path}", event.kind)).or_default() += text;
        }
    }

    let other_text =
        other_text.into_values().filter(|text| target.reply.is_some() && !answer.contains(text));
    let other_text = other_text.collect();
    let mut account = Account::of_text(answer);
    account.add_calls(calls.iter().copied());
    account.trace.other_text = other_text;
    account.trace.coverage.tool_calls = match (&target.tool_calls, unread) {
        (None, _) => Completeness::partial(NO_PATH),
        (Some(_), None) => Completeness::Complete,
        (Some(path), Some(event)) => Completeness::Unread(format!(
            "its stream has an event that could be a call and has nothing at `{path}`: {}",
            excerpt(&event.data, 120)
        )),
    };
    let last = excerpt(events.last().map_or("", |event| &event.data), 200);
    let missing = target.reply.as_ref().filter(|_| !has_pieces && calls.is_empty());
    account
        .with_error(events.iter().find_map(StreamEvent::failure))
        .with_error(missing.map(|path| format!("its reply has nothing at `{path}`: {last}")))
}

/// Each text in `value` with its path, apart from those in `read`, reasoning and bookkeeping.
fn texts_in<'a>(value: &'a Value, path: &str, read: &[&Value], found: &mut Vec<(String, &'a str)>) {
    match value {
        _ if read.iter().any(|taken| std::ptr::eq(*taken, value)) => {}
        Value::String(text) if !text.is_empty() => found.push((path.to_owned(), text)),
        Value::Array(items) => items.iter().for_each(|item| texts_in(item, path, read, found)),
        Value::Object(members) => {
            for (key, member) in members {
                let words = words_of(key);
                let is_plain = member.is_string() || key == "usage";
                let is_bookkeeping =
                    is_plain && words.last().is_some_and(|last| BOOKKEEPING.contains(&&**last));
                if !is_bookkeeping && !has_one_of(&words, &REASONING_WORDS) {
                    texts_in(member, &format!("{path}.{key}"), read, found);
                }
            }
        }
        _ => {}
    }
}

/// Whether the event, or an object in it, has the name or the id of a known call.
fn mentions(document: &Value, known: &[String]) -> bool {
    let members = || document.as_object().into_iter().flat_map(|members| members.values());
    let inner = members().filter_map(Value::as_object).flat_map(|members| members.values());
    members()
        .chain(inner)
        .filter_map(Value::as_str)
        .any(|text| !text.is_empty() && known.iter().any(|name| name == text))
}

/// `toolCall`, `TOOL_CALL` and `tool-call` all give `tool` and `call`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut before = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        before = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn has_one_of(words: &[String], wanted: &[&str]) -> bool {
    let is_wanted = |word: &str| wanted.contains(&word);
    words.iter().any(|word| is_wanted(word) || word.strip_suffix('s').is_some_and(is_wanted))
}
