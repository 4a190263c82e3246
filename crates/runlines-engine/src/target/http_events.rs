//! The event stream of an `http` target. The suite names where the words and the calls are, so
//! anything else in the stream is either plain bookkeeping or unread.

use std::collections::{BTreeMap, HashSet};

use runlines_core::Completeness;
use runlines_core::json::from_slice_lossy;
use runlines_core::suite::HttpTarget;
use runlines_core::text::excerpt;
use serde_json::Value;

use super::reply_json::{
    each_of, flaw_in, is_not_speech, reports_error, set_at, tool_use, words_at,
};
use super::target_reply::TargetReply;

pub(super) const NO_PATH: &str = "`target.http.tool_calls` does not say where its reply has them";

// An event is known by the words of its kind and of its keys, in the singular or the plural.
const TOOLS: &str = "tool function call action invocation";
const ARGUMENTS: &str = "arg argument";
const REASONING: &str = "reasoning thinking thought";
const ERRORS: &str = "error failed failure abort incomplete";
const PROGRESS: &str = "status progress ping heartbeat";
const ENDS: &str = "end stop done finish finished complete completed final";
const FRAMING: &str = "start started created usage session text token";
/// What the agent was given, and did not say.
const INPUTS: &str =
    "instruction prompt input query question source citation document doc context metadata";
/// The last words of keys whose text is never speech and never names a call.
const BOOKKEEPING: &str = "id type event kind object role model provider status state reason created at \
    time timestamp fingerprint tier usage obfuscation version severity";
/// An event that opens a reply in a known format, and the one that must close it.
const BRACKETS: [(&str, &str); 3] = [
    ("message_start", "message_stop"),
    ("response.created", "response.completed"),
    ("RUN_STARTED", "RUN_FINISHED"),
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

    fn is(&self, words: &str) -> bool {
        has_one_of(&self.kind, words)
    }

    /// A tool's error is the agent's to handle.
    fn failure(&self, target: &HttpTarget) -> Option<String> {
        let has_failed = self.is(ERRORS) || reports_error(&self.document, target.reply.as_deref());
        let failure = has_failed
            .then(|| format!("its stream reports an error: {}", excerpt(&self.data, 200)));
        failure.or_else(|| flaw_in(&self.document).map(str::to_owned)).filter(|_| !self.is(TOOLS))
    }

    /// Its piece of the answer.
    fn piece(&self, target: &HttpTarget) -> Option<String> {
        match &target.reply {
            _ if self.is(REASONING) || self.is(TOOLS) || self.is(PROGRESS) => None,
            Some(path) => words_at(&self.document, path),
            None => Some(self.data.clone()).filter(|_| !self.is(ERRORS) && !self.is(ENDS)),
        }
    }

    /// Its texts that no path of `target` leads to, each with its own path.
    fn unread_texts(&self, target: &HttpTarget) -> Vec<(String, &str)> {
        let is_piece = self.piece(target).is_some();
        let paths = [&target.tool_calls, &target.session_id]
            .into_iter()
            .chain(is_piece.then_some(&target.reply));
        let read: Vec<_> =
            paths.filter_map(|path| set_at(&self.document, path.as_deref()?)).collect();
        let mut texts = Vec::new();
        match &self.document {
            Value::Object(_) | Value::Array(_) => texts_in(&self.document, "", &read, &mut texts),
            _ if !is_piece && !self.data.trim().is_empty() => {
                texts.push((String::new(), &*self.data))
            }
            _ => {}
        }
        texts
    }

    fn could_be_call(&self, target: &HttpTarget, texts: &[(String, &str)]) -> bool {
        let is_of_call = |(path, _): &(String, &str)| {
            [TOOLS, ARGUMENTS].iter().any(|w| has_one_of(&words_of(path), w))
        };
        let has_arguments = self.document["name"].is_string()
            && ["args", "arguments"].iter().any(|key| !self.document[key].is_null());
        let is_known = [PROGRESS, ENDS, FRAMING, INPUTS].iter().any(|words| self.is(words))
            || self.piece(target).is_some();
        self.is(TOOLS)
            || has_arguments
            || texts.iter().any(is_of_call)
            || !(is_known || texts.is_empty())
    }
}

pub(super) fn reply_from_stream(target: &HttpTarget, events: &[StreamEvent]) -> TargetReply {
    let listed = |event: &StreamEvent| {
        let calls = target.tool_calls.as_deref().and_then(|path| set_at(&event.document, path));
        calls.into_iter().flat_map(each_of).cloned().collect::<Vec<_>>()
    };
    let calls = whole_calls(events.iter().flat_map(listed));
    // By these, other events show that they tell of a call that is known.
    let mut known: HashSet<String> = calls.iter().map(|call| tool_use(call).tool_name).collect();
    known.extend(calls.iter().filter_map(|call| call["id"].as_str().map(str::to_owned)));

    let (mut answer, mut unread) = (None::<String>, None);
    let mut other_text = BTreeMap::<String, String>::new();
    for event in events.iter().filter(|event| !event.is(REASONING)) {
        if let Some(piece) = event.piece(target) {
            let answer = answer.get_or_insert_default();
            // A closing event may repeat the whole answer.
            let fresh = piece.strip_prefix(answer.as_str()).filter(|_| event.is(ENDS));
            answer.push_str(fresh.unwrap_or(&piece));
        }
        let texts = event.unread_texts(target);
        if event.could_be_call(target, &texts)
            && listed(event).is_empty()
            && !mentions(&event.document, &known)
        {
            unread.get_or_insert(event);
        }
        for (path, text) in texts {
            let words = [words_of(&path), event.kind.clone()].concat();
            if ![TOOLS, ARGUMENTS, INPUTS].iter().any(|others| has_one_of(&words, others)) {
                *other_text.entry(format!("{:?} {path}", event.kind)).or_default() += text;
            }
        }
    }

    let last = excerpt(
        events.iter().rfind(|event| !event.data.is_empty()).map_or("", |event| &event.data),
        200,
    );
    let missing = target.reply.as_ref().filter(|_| answer.is_none() && calls.is_empty());
    let mut account = TargetReply::of_text(answer.unwrap_or_default());
    account.add_calls(calls.iter());
    account.trace.other_text =
        other_text.into_values().filter(|text| !account.answer.contains(text)).collect();
    account.trace.coverage.tool_calls = match (&target.tool_calls, unread) {
        (None, _) => Completeness::partial(NO_PATH),
        (Some(_), None) => Completeness::Complete,
        (Some(path), Some(event)) => Completeness::Unread(format!(
            "its stream has an event that could be a call and has nothing at `{path}`: {}",
            excerpt(&event.data, 120)
        )),
    };
    account
        .with_error(events.iter().find_map(|event| event.failure(target)))
        .with_error(
            stops_early(events)
                .then(|| format!("its stream stopped before the reply's end: {last}")),
        )
        .with_error(missing.map(|path| format!("its reply has nothing at `{path}`: {last}")))
}

/// Whether the stream ends within an event, or without the end that its format promises.
fn stops_early(events: &[StreamEvent]) -> bool {
    let Some(last) = events.last() else { return false };
    let has = |kind: &str| events.iter().any(|event| event.document["type"] == kind);
    let reasons =
        || events.iter().filter_map(|event| event.document["choices"][0].get("finish_reason"));
    let lacks_reason = reasons().next().is_some() && reasons().all(Value::is_null);
    let is_cut =
        last.document.is_null() && last.data.starts_with('{') && events[0].document.is_object();
    let is_open =
        lacks_reason || BRACKETS.iter().any(|(opening, closing)| has(opening) && !has(closing));
    is_cut || (is_open && last.kind != ["done"])
}

/// Joins the pieces of calls that are streamed: one without a name continues the call of its `index`.
fn whole_calls(pieces: impl Iterator<Item = Value>) -> Vec<Value> {
    const PLACES: [&str; 3] = ["/function/arguments", "/arguments", "/args"];
    let mut calls: Vec<Value> = Vec::new();
    for piece in pieces {
        let continues = piece["index"].is_u64() && tool_use(&piece).tool_name.is_empty();
        let Some(call) =
            calls.iter_mut().rfind(|call| continues && call["index"] == piece["index"])
        else {
            calls.push(piece);
            continue;
        };
        for place in PLACES {
            if let (Some(Value::String(so_far)), Some(Value::String(more))) =
                (call.pointer_mut(place), piece.pointer(place))
            {
                so_far.push_str(more);
            }
        }
    }
    calls
}

/// Each text in `value` with its path, apart from those in `read`, reasoning and bookkeeping.
fn texts_in<'a>(value: &'a Value, path: &str, read: &[&Value], found: &mut Vec<(String, &'a str)>) {
    match value {
        _ if read.iter().any(|taken| std::ptr::eq(*taken, value)) => {}
        Value::String(text) if !text.is_empty() => found.push((path.to_owned(), text)),
        Value::Array(items) => items.iter().for_each(|item| texts_in(item, path, read, found)),
        Value::Object(members) => {
            let is_result = value["role"] == "tool" || value["type"] == "tool";
            for (key, member) in members.iter().filter(|_| is_result || !is_not_speech(value)) {
                let words = words_of(key);
                let is_plain = member.is_string() || key == "usage";
                let is_bookkeeping =
                    is_plain && has_one_of(&words[words.len().saturating_sub(1)..], BOOKKEEPING);
                if !is_bookkeeping && !has_one_of(&words, REASONING) {
                    let path = format!("{path}{}.{key}", if is_result { ".tool" } else { "" });
                    texts_in(member, &path, read, found);
                }
            }
        }
        _ => {}
    }
}

/// Whether the tools that the event names, or else the ids that it has, are those of known calls.
fn mentions(document: &Value, known: &HashSet<String>) -> bool {
    let mut objects =
        each_of(document).chain(document.as_object().into_iter().flat_map(|m| m.values()));
    let naming = objects.find_map(|object| {
        let of_kind = |wanted: &str| -> Vec<&str> {
            let members = object.as_object().into_iter().flatten();
            let fitting = members.filter(|(key, _)| {
                words_of(key).last().is_some_and(|last| wanted.split(' ').any(|w| w == last))
            });
            fitting.filter_map(|(_, value)| value.as_str()).collect()
        };
        [of_kind("name tool"), of_kind("id")].into_iter().find(|texts| !texts.is_empty())
    });
    naming.into_iter().flatten().any(|text| !text.is_empty() && known.contains(text))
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

fn has_one_of(words: &[String], wanted: &str) -> bool {
    let is_wanted = |word: &str| wanted.split(' ').any(|listed| listed == word);
    words.iter().any(|word| is_wanted(word) || word.strip_suffix('s').is_some_and(is_wanted))
}
