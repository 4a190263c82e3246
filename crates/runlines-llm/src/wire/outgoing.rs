//! What the formats share when a request is written.

use std::borrow::Cow;

use runlines_core::suite::ModelSpec;
use runlines_core::{Media, Message, Part, Role, ToolCall};
use serde::Serialize;
use serde_json::{Map, Value};

use super::dialect::Dialect;
use super::draft::items;
use crate::Request;

pub(super) const SCHEMA_PROMPT: &str = include_str!("../../prompts/schema.txt");

#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) spec: &'a ModelSpec,
    pub(crate) model: &'a str,
    pub(crate) dialect: Dialect,
}

impl<'a> Outgoing<'a> {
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
    pub(super) name: &'a str,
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

impl<'a> Fields<'a> {
    pub(super) fn new(extra: &'a Map<String, Value>) -> Self {
        Self { json: Vec::with_capacity(2048), extra, laid_over: Vec::new() }
    }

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

/// The same, for a format that has them as JSON.
pub(super) fn object_arguments(call: &ToolCall) -> Value {
    call.parsed_arguments().ok().filter(Value::is_object).unwrap_or_else(|| Map::new().into())
}

/// For a format that refuses blank text.
pub(super) fn unless_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}

pub(super) fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

pub(super) fn echoed<'a>(message: &'a Message, key: &str) -> &'a Value {
    message.echo.as_ref().map_or(&Value::Null, |echo| &echo[key])
}
