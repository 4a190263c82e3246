//! One event of a stream whose format runlines does not know.

use runlines_core::json::from_slice_lossy;
use runlines_core::suite::HttpTarget;
use runlines_core::text::excerpt;
use serde_json::Value;

use crate::target::reply_json::{each_of, flaw_in, is_not_speech, reports_error, set_at, words_at};

// An event is known by the words of its kind and of its keys, in the singular or the plural.
pub(super) const TOOLS: &str = "tool function call action invocation";
pub(super) const ARGUMENTS: &str = "arg argument";
pub(super) const REASONING: &str = "reasoning thinking thought";
pub(super) const ERRORS: &str = "error failed failure abort incomplete";
const PROGRESS: &str = "status progress ping heartbeat";
pub(super) const ENDS: &str = "end stop done finish finished complete completed final";
const FRAMING: &str = "start started created usage session text token";
/// What the agent was given, and did not say.
const INPUTS: &str =
    "instruction prompt input query question source citation document doc context metadata";
/// The last words of keys whose text is never speech and never names a call.
const BOOKKEEPING: &str = "id type event kind object role model provider status state reason created at \
    time timestamp fingerprint tier usage obfuscation version severity";

pub(super) struct StreamEvent {
    name: String,
    /// The words of its name and of its `type`.
    pub(super) kind: Vec<String>,
    pub(super) data: String,
    /// Null if the data is not JSON.
    pub(super) document: Value,
}

impl StreamEvent {
    pub(super) fn new(name: Option<&str>, data: String) -> Self {
        let document: Value = from_slice_lossy(data.as_bytes()).unwrap_or_default();
        let named = ["type", "event", "kind"].iter().filter_map(|key| document[key].as_str());
        let kind = name.into_iter().chain(named).flat_map(words_of).collect();
        Self { name: name.unwrap_or_default().to_owned(), kind, data, document }
    }

    /// Stands for `[DONE]`.
    pub(super) fn end() -> Self {
        Self::new(Some("done"), String::new())
    }

    pub(super) fn is_end(&self) -> bool {
        self.name == "done"
    }

    /// The event that the suite names as the last of a turn.
    pub(super) fn into_last(self) -> Self {
        if self.document.is_object() { Self::new(Some("done"), self.data) } else { Self::end() }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_blank(&self) -> bool {
        self.data.trim().is_empty()
    }

    /// Whether it is the text `wanted`, or has each of its members.
    pub(super) fn matches(&self, wanted: &Value) -> bool {
        fn has(value: &Value, wanted: &Value) -> bool {
            match wanted.as_object() {
                Some(members) => members.iter().all(|(key, member)| has(&value[key], member)),
                None => value == wanted,
            }
        }
        has(&self.document, wanted) || *wanted == self.data.trim()
    }

    pub(super) fn could_have_words(&self) -> bool {
        ![REASONING, TOOLS, ARGUMENTS, PROGRESS].iter().any(|words| self.is(words))
    }

    pub(super) fn is(&self, words: &str) -> bool {
        has_one_of(&self.kind, words)
    }

    /// A tool's error is the agent's to handle.
    pub(super) fn failure(&self, target: &HttpTarget) -> Option<String> {
        let has_failed = self.is(ERRORS) || reports_error(&self.document, target.reply.as_deref());
        let failure = has_failed
            .then(|| format!("its stream reports an error: {}", excerpt(&self.data, 200)));
        failure.or_else(|| flaw_in(&self.document).map(str::to_owned)).filter(|_| !self.is(TOOLS))
    }

    /// The calls, or the pieces of calls, that `tool_calls` leads to.
    pub(super) fn calls(&self, target: &HttpTarget) -> &[Value] {
        match target.tool_calls.as_deref().and_then(|path| set_at(&self.document, path)) {
            // Where the path is `$`, only its kind shows that an event is a call.
            Some(found) if self.is(TOOLS) || !std::ptr::eq(found, &self.document) => {
                each_of(found).as_slice()
            }
            _ => &[],
        }
    }

    /// Its piece of the answer.
    pub(super) fn piece(&self, target: &HttpTarget) -> Option<String> {
        match &target.reply {
            _ if !self.could_have_words() => None,
            Some(path) => words_at(&self.document, path),
            None => Some(self.data.clone()).filter(|_| !self.is(ERRORS) && !self.is(ENDS)),
        }
    }

    /// Its texts that no path of `target` leads to, each with its own path.
    pub(super) fn unread_texts(&self, target: &HttpTarget) -> Vec<(String, &str)> {
        let is_piece = self.piece(target).is_some();
        let has_calls = !self.calls(target).is_empty();
        let paths = (has_calls.then_some(&target.tool_calls).into_iter())
            .chain([&target.session_id])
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

    /// `texts` are those that no path leads to.
    pub(super) fn could_be_call(&self, target: &HttpTarget, texts: &[(String, &str)]) -> bool {
        let is_known = [PROGRESS, ENDS, FRAMING, INPUTS].iter().any(|words| self.is(words))
            || self.piece(target).is_some();
        self.speaks_of_call(texts) || !(is_known || texts.is_empty())
    }

    pub(super) fn speaks_of_call(&self, texts: &[(String, &str)]) -> bool {
        let is_of_call = |(path, _): &(String, &str)| {
            [TOOLS, ARGUMENTS].iter().any(|w| has_one_of(&words_of(path), w))
        };
        let has_arguments = self.document["name"].is_string()
            && ["args", "arguments"].iter().any(|key| !self.document[key].is_null());
        self.is(TOOLS) || has_arguments || texts.iter().any(is_of_call)
    }

    /// All of its texts, each with its path.
    pub(super) fn texts(&self) -> Vec<(String, &str)> {
        let mut texts = Vec::new();
        texts_in(&self.document, "", &[], &mut texts);
        texts
    }

    /// Whether the user could have been shown its text at `path` as the agent's words.
    pub(super) fn could_show(&self, path: &str) -> bool {
        let words = [words_of(path), self.kind.clone()].concat();
        ![TOOLS, ARGUMENTS, INPUTS, REASONING].iter().any(|others| has_one_of(&words, others))
    }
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

/// `toolCall`, `TOOL_CALL` and `tool-call` all give `tool` and `call`.
pub(super) fn words_of(name: &str) -> Vec<String> {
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
