//! The LangChain messages of one run: those in the graph's state, and those that models streamed.

use std::collections::HashSet;

use runlines_core::text::text_of;
use runlines_core::trace::{ToolUse, unfinished};
use runlines_core::{Completeness, Usage};
use serde_json::Value;

use super::exchange::{append, text};
use super::reading::{Reading, usage_in};
use crate::target::blocks::hosted_call_in;
use crate::target::reply_json::each_of;

const NO_MODEL: &str =
    "no message came from a LangChain model, so the graph may use one out of sight";

/// The keys of the messages of earlier turns, since each state has the whole thread.
#[derive(Default)]
pub(super) struct ReadMessages {
    anywhere: HashSet<String>,
    /// A subgraph's message becomes the agent's words when it reaches the graph's own state.
    in_root: HashSet<String>,
    /// Whether one came from a model, and not from a node's own code.
    has_model: bool,
}

#[derive(Default)]
pub(super) struct Messages<'a> {
    /// In order, each in its latest version.
    stored: Vec<Stored<'a>>,
    /// The words of earlier versions, as before a redaction.
    replaced: Vec<String>,
    streamed: Vec<Streamed>,
}

struct Stored<'a> {
    key: String,
    message: &'a Value,
    is_in_root: bool,
}

#[derive(Default)]
struct Streamed {
    id: String,
    words: String,
    model: String,
    usage: Option<Usage>,
    /// Each with `index`, `id`, `name` and `args`.
    calls: Vec<Value>,
}

fn role(message: &Value) -> &str {
    match message["role"].as_str().unwrap_or(text(message, "type")) {
        "ai" | "assistant" | "AIMessageChunk" => "ai",
        "human" | "user" | "system" | "developer" | "remove" => "other",
        other => other,
    }
}

fn words(message: &Value) -> String {
    let text_of_block = |block: &'_ Value| match block {
        Value::String(words) => words.clone(),
        _ if ["text", "output_text"].contains(&text(block, "type")) => text(block, "text").into(),
        _ => text(block, "refusal").into(),
    };
    each_of(&message["content"]).map(text_of_block).collect()
}

fn model(message: &Value) -> &str {
    let metadata = &message["response_metadata"];
    metadata["model_name"].as_str().unwrap_or(text(metadata, "model"))
}

fn usage(message: &Value) -> Option<Usage> {
    let paths = ["/input_tokens", "/output_tokens", "/input_token_details/cache_read"];
    usage_in(&message["usage_metadata"], paths)
}

impl<'a> Messages<'a> {
    pub(super) fn add_state(&mut self, messages: &'a Value, is_root: bool, read: &ReadMessages) {
        for (place, message) in each_of(messages).enumerate() {
            // A list without the `add_messages` reducer gives no ids.
            let key =
                message["id"].as_str().map_or_else(|| format!("{place} {message}"), Into::into);
            if (if is_root { &read.in_root } else { &read.anywhere }).contains(&key) {
                continue;
            }
            match self.stored.iter_mut().rfind(|stored| stored.key == key) {
                Some(stored) => {
                    if stored.message != message && role(message) == "ai" {
                        self.replaced.push(words(stored.message));
                    }
                    (stored.message, stored.is_in_root) = (message, stored.is_in_root || is_root);
                }
                None => self.stored.push(Stored { key, message, is_in_root: is_root }),
            }
        }
    }

    pub(super) fn add_streamed(&mut self, piece: &Value) {
        if role(piece) != "ai" {
            return;
        }
        let id = text(piece, "id");
        if !self.streamed.iter().any(|streamed| streamed.id == id) {
            self.streamed.push(Streamed { id: id.into(), ..Streamed::default() });
        }
        let Some(whole) = self.streamed.iter_mut().rfind(|it| it.id == id) else { return };
        whole.words += &words(piece);
        if whole.model.is_empty() {
            whole.model = model(piece).into();
        }
        if let Some(more) = usage(piece) {
            let sum = whole.usage.get_or_insert_default();
            sum.input = sum.input.saturating_add(more.input);
            sum.output = sum.output.saturating_add(more.output);
            sum.cache_read = sum.cache_read.saturating_add(more.cache_read);
        }
        let calls = piece.get("tool_call_chunks").unwrap_or(&piece["tool_calls"]);
        for call in each_of(calls).filter(|call| call.is_object()) {
            let continues = |known: &&mut Value| {
                known["index"] == call["index"] && text(call, "name").is_empty()
            };
            match whole.calls.iter_mut().rfind(continues) {
                Some(known) => append(&mut known["args"], text(call, "args")),
                None => whole.calls.push(call.clone()),
            }
        }
    }

    pub(super) fn read(mut self, read: &mut ReadMessages, reading: &mut Reading) {
        reading.other_text.append(&mut self.replaced);
        // What a subgraph said before a pause reaches the graph's state only now.
        self.stored.sort_by_key(|stored| !read.anywhere.contains(&stored.key));
        // These are a router's, a guard's, or those of a node that runs its own loop.
        for unstored in &self.streamed {
            if self.stored.iter().any(|it| it.key == unstored.id)
                || read.anywhere.contains(&unstored.id)
            {
                continue;
            }
            reading.other_text.push(unstored.words.clone());
            read.has_model |= unstored.usage.is_some() || !unstored.model.is_empty();
            reading.model_call(&unstored.model, unstored.usage);
            let stored_calls =
                || self.stored.iter().flat_map(|it| each_of(&it.message["tool_calls"]));
            for call in
                unstored.calls.iter().filter(|c| stored_calls().all(|it| it["id"] != c["id"]))
            {
                let made = reading.call(text(call, "id"), text(call, "name"));
                (made.arguments, made.outcome) = (call["args"].clone(), Some(Ok(Value::Null)));
            }
        }
        let last_reply =
            self.stored.iter().rposition(|it| it.is_in_root && role(it.message) == "ai");
        for (place, Stored { key, message, is_in_root }) in self.stored.iter().enumerate() {
            let is_new = read.anywhere.insert(key.clone());
            read.in_root.extend(is_in_root.then(|| key.clone()));
            match role(message) {
                "ai" if !is_new && message["tool_calls"][0].is_object() => {}
                "ai" if *is_in_root => reading.say(key, &words(message)),
                "ai" => reading.other_text.push(words(message)),
                "tool" if is_new => read_result(message, reading),
                "tool" | "other" => {}
                _ if message[0] == "user" || message[0] == "human" => {}
                other => reading.unknown("a message of the type", other),
            }
            if is_new && role(message) == "ai" {
                let streamed = self.streamed.iter().find(|streamed| streamed.id == *key);
                reading.other_text.extend(streamed.map(|streamed| streamed.words.clone()));
                reading.model_call(
                    model(message),
                    usage(message).or(streamed.and_then(|it| it.usage)),
                );
                read.has_model |= usage(message).is_some()
                    || !model(message).is_empty()
                    || message["tool_calls"][0].is_object();
                read_calls(message, reading);
            }
            if last_reply == Some(place) {
                let reasons = ["finish_reason", "stop_reason"]
                    .map(|key| text(&message["response_metadata"], key));
                reasons.into_iter().filter_map(unfinished).for_each(|why| reading.fail(why));
            }
        }
        if !read.has_model {
            reading.coverage.tool_calls.and(&Completeness::partial(NO_MODEL));
            reading.lacks_usage(NO_MODEL);
        }
    }
}

fn read_calls(message: &Value, reading: &mut Reading) {
    for block in each_of(&message["content"]).filter(|block| block.is_object()) {
        match hosted_call_in(block) {
            Ok(Some(hosted)) => {
                let used = ToolUse::of(&hosted.call, hosted.result.as_ref());
                let call = reading.call(&hosted.call.id, &used.tool_name);
                (call.arguments, call.outcome) =
                    (used.arguments, Some(used.error.map_or(Ok(used.result), Err)));
            }
            Ok(None) => {}
            Err(kind) => reading.unknown("the block", kind),
        }
    }
    for call in each_of(&message["tool_calls"]).chain(each_of(&message["invalid_tool_calls"])) {
        let function = call.get("function").unwrap_or(call);
        let arguments = function.get("args").unwrap_or(&function["arguments"]);
        reading.call(text(call, "id"), text(function, "name")).arguments = arguments.clone();
    }
}

fn read_result(message: &Value, reading: &mut Reading) {
    let content = &message["content"];
    let outcome =
        if message["status"] == "error" { Err(text_of(content)) } else { Ok(content.clone()) };
    reading.result(text(message, "tool_call_id"), text(message, "name"), outcome);
}
