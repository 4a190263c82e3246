//! What the three formats share when a request is written.

use std::borrow::Cow;

use bytes::Bytes;
use runlines_core::suite::{Api, ModelSpec};
use runlines_core::{Media, Message, Part, Role, ToolCall};
use serde::Serialize;
use serde_json::{Map, Value};

use super::draft::items;
use super::{chat, messages, responses};
use crate::Request;
use crate::failure::{Cause, Failure};

const SCHEMA_PROMPT: &str = include_str!("../../prompts/schema.txt");

/// The choices in which servers of one format differ.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    pub(crate) schema_field: bool,
    pub(crate) schema_in_prompt: bool,
    /// The server enforces a schema in Chat Completions only.
    pub(crate) schema_needs_chat: bool,
    /// `max_completion_tokens` rather than `max_tokens`.
    pub(crate) completion_cap: bool,
    pub(crate) stream_usage: bool,
    pub(crate) encrypted_reasoning: bool,
}

impl Dialect {
    /// Each choice moves one way only, so calls that learn at once cannot undo each other.
    pub(crate) fn merged(self, other: Self) -> Self {
        Self {
            schema_field: self.schema_field && other.schema_field,
            schema_in_prompt: self.schema_in_prompt || other.schema_in_prompt,
            schema_needs_chat: self.schema_needs_chat || other.schema_needs_chat,
            completion_cap: self.completion_cap || other.completion_cap,
            stream_usage: self.stream_usage && other.stream_usage,
            encrypted_reasoning: self.encrypted_reasoning && other.encrypted_reasoning,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) spec: &'a ModelSpec,
    pub(crate) model: &'a str,
    pub(crate) dialect: Dialect,
}

impl<'a> Outgoing<'a> {
    pub(crate) fn write(&self, api: Api) -> Result<Bytes, Failure> {
        let mut parts = self.request.messages.iter().flat_map(|message| &message.parts);
        if api != Api::Chat && parts.any(|part| matches!(part, Part::Audio(_))) {
            return Err(Failure::new(Cause::Invalid, "only `api: chat` carries audio"));
        }
        let extra = &self.spec.extra_body;
        let mut body = Fields { json: Vec::with_capacity(2048), extra, laid_over: Vec::new() };
        let sampling = &self.spec.sampling;
        let written = (|| {
            body.put("model", Some(self.model))?;
            body.put("stream", self.spec.stream.then_some(true))?;
            body.put("temperature", sampling.temperature)?;
            body.put("top_p", sampling.top_p)?;
            match api {
                Api::Chat => chat::write(self, body),
                Api::Responses => responses::write(self, body),
                Api::Messages => messages::write(self, body),
            }
        })();
        written.map(Bytes::from).map_err(|error| Failure::new(Cause::Invalid, error.to_string()))
    }

    /// Another way to ask, if the server refused something that the user did not set.
    pub(crate) fn avoiding(&self, failure: &Failure) -> Option<Dialect> {
        let said = failure.what.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
        let about_schema = says(&[
            "response_format",
            "schema",
            "output_config",
            "text.format",
            "structured",
            "grammar",
        ]);
        let mut dialect = self.dialect;
        dialect.schema_needs_chat |= failure.cause == Cause::SchemaIgnored;
        if about_schema
            && self.request.output.is_some()
            && matches!(failure.cause, Cause::Invalid | Cause::Unwell)
        {
            (dialect.schema_field, dialect.schema_in_prompt) = (false, true);
        }
        if failure.cause == Cause::Invalid {
            dialect.completion_cap |= says(&["use 'max_completion_tokens'"]);
            dialect.stream_usage &= !says(&["stream_options"]);
            dialect.encrypted_reasoning &= !says(&["encrypted"]);
        }
        (dialect != self.dialect).then_some(dialect)
    }

    /// The leading system messages as one text, and the messages after them.
    pub(super) fn system_and_rest(&self) -> (Option<Cow<'a, str>>, &'a [Message]) {
        let count = self.request.messages.iter().take_while(|m| m.role == Role::System).count();
        let (system, rest) = self.request.messages.split_at(count);
        let output = self.request.output.filter(|_| self.dialect.schema_in_prompt);
        let schema = output.map(|output| format!("{SCHEMA_PROMPT}{}", output.schema).into());
        let texts = system.iter().map(Message::text).chain(schema).filter(|t| !t.trim().is_empty());
        (texts.reduce(|joined, text| joined + "\n\n" + text), rest)
    }

    pub(super) fn schema(&self) -> Option<NamedSchema<'a>> {
        let output = self.request.output.filter(|_| self.dialect.schema_field)?;
        Some(NamedSchema {
            name: &output.name,
            strict: is_strict(&output.schema),
            schema: &output.schema,
        })
    }
}

#[derive(Serialize)]
pub(super) struct NamedSchema<'a> {
    name: &'a str,
    strict: bool,
    pub(super) schema: &'a Value,
}

/// OpenAI enforces a schema only if every object in it is closed and requires all its properties.
fn is_strict(schema: &Value) -> bool {
    let members = |key| schema.get(key).and_then(Value::as_object).into_iter().flatten();
    let is_closed = schema["additionalProperties"] == false
        && members("properties").count() == items(&schema["required"]).len();
    let named = members("properties").chain(members("$defs")).map(|(_, inner)| inner);
    (is_closed || (schema["type"] != "object" && schema.get("properties").is_none()))
        && ["allOf", "oneOf", "not", "if"].iter().all(|key| schema.get(key).is_none())
        && named.chain(items(&schema["anyOf"])).chain(schema.get("items")).all(is_strict)
}

/// A JSON object written a member at a time, with the user's `extra_body` laid over it.
pub(super) struct Fields<'a> {
    json: Vec<u8>,
    extra: &'a Map<String, Value>,
    laid_over: Vec<&'static str>,
}

impl Fields<'_> {
    pub(super) fn put(
        &mut self,
        key: &'static str,
        value: Option<impl Serialize>,
    ) -> serde_json::Result<()> {
        let Some(value) = value else { return Ok(()) };
        let Some(over) = self.extra.get(key) else { return self.member(key, &value) };
        self.laid_over.push(key);
        let mut value = serde_json::to_value(value)?;
        lay_over(&mut value, over);
        if value.is_null() { Ok(()) } else { self.member(key, &value) }
    }

    /// The conversation comes last, so that one request differs from the next only near its end.
    pub(super) fn end(
        mut self,
        key: &'static str,
        turns: impl Serialize,
    ) -> serde_json::Result<Vec<u8>> {
        for (name, value) in self.extra {
            if name != key && !value.is_null() && !self.laid_over.contains(&name.as_str()) {
                self.member(name, value)?;
            }
        }
        self.put(key, Some(turns))?;
        self.json.push(b'}');
        Ok(self.json)
    }

    fn member(&mut self, key: &str, value: &impl Serialize) -> serde_json::Result<()> {
        self.json.push(if self.json.is_empty() { b'{' } else { b',' });
        serde_json::to_writer(&mut self.json, key)?;
        self.json.push(b':');
        serde_json::to_writer(&mut self.json, value)
    }
}

fn lay_over(value: &mut Value, over: &Value) {
    match over.as_object().filter(|_| value.is_object()) {
        Some(members) => members.iter().for_each(|(key, over)| lay_over(&mut value[key], over)),
        None => *value = over.clone(),
    }
}

/// Plain text where that is enough, as every server reads it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Value>),
}

impl<'a> Content<'a> {
    pub(super) fn of(message: &'a Message, write_part: fn(&Part) -> Option<Value>) -> Self {
        match has_media(message) {
            true => Self::Parts(message.parts.iter().filter_map(write_part).collect()),
            false => Self::Text(message.text()),
        }
    }
}

pub(super) fn has_media(message: &Message) -> bool {
    message.parts.iter().any(|part| matches!(part, Part::Image(_) | Part::Audio(_)))
}

pub(super) fn data_url(media: &Media) -> String {
    format!("data:{};base64,{}", media.media_type, media.base64)
}

/// Servers refuse a history with broken arguments.
pub(super) fn sendable_arguments(call: &ToolCall) -> &str {
    let is_object = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
    if is_object { &call.arguments } else { "{}" }
}

pub(super) fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

pub(super) fn echoed<'a>(message: &'a Message, key: &str) -> &'a Value {
    message.echo.as_ref().map_or(&Value::Null, |echo| &echo[key])
}
