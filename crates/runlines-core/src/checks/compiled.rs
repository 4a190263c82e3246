//! Patterns and schemas, compiled once however many cases share them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fancy_regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::Finding;
use crate::compat::translate_python_regex;
use crate::text::excerpt;

struct Cache<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T> Cache<T> {
    const CAPACITY: usize = 4096;

    fn get(&self, key: &str, make: impl FnOnce() -> Result<T, String>) -> Result<Arc<T>, String> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = entries.get(key) {
            return Ok(entry.clone());
        }
        if entries.len() >= Self::CAPACITY {
            entries.clear();
        }
        let entry = Arc::new(make()?);
        entries.insert(key.to_owned(), entry.clone());
        Ok(entry)
    }
}

/// A regular expression with the meaning that it has in Python.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Arc<CompiledPattern>);

#[derive(Debug)]
struct CompiledPattern {
    source: String,
    usual: Regex,
    /// Python's `$` also matches before a final newline. That takes a look-ahead, which is slower,
    /// so only texts that end in a newline get it.
    before_final_newline: OnceLock<Result<Regex, fancy_regex::Error>>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        static CACHE: Cache<CompiledPattern> = Cache(Mutex::new(BTreeMap::new()));
        let compile = || {
            let usual = Regex::new(&translate_python_regex(source, "$"))
                .map_err(|error| format!("this is not a valid regular expression: {error}"))?;
            let source = source.to_owned();
            Ok(CompiledPattern { source, usual, before_final_newline: OnceLock::new() })
        };
        CACHE.get(source, compile).map(Self)
    }

    /// A pattern that matches `text` letter for letter.
    pub fn escape(text: &str) -> Cow<'_, str> {
        fancy_regex::escape(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// Where it matches in `text`, as far as the search does not give up.
    pub fn find_all(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        self.0.usual.find_iter(text).map_while(Result::ok).map(|found| found.range()).collect()
    }

    /// The same pattern, in any letter case.
    pub(crate) fn ignoring_case(&self) -> Self {
        let source = self.as_str();
        // Flags are read only at the very start.
        let has_flags = source.starts_with("(?")
            && source[2..].trim_start_matches(|c: char| c.is_ascii_lowercase()).starts_with(')');
        let source = match has_flags {
            true if source.split(')').next().is_some_and(|flags| flags.contains('i')) => {
                source.into()
            }
            true => format!("(?i{}", &source[2..]),
            false => format!("(?i){source}"),
        };
        Self::new(&source).unwrap_or_else(|_| self.clone())
    }

    pub(crate) fn search(&self, text: &str, subject: &str) -> Finding {
        let source = self.as_str();
        let matched = if text.ends_with('\n') && source.contains('$') {
            let compile = || Regex::new(&translate_python_regex(source, r"(?:$|(?=\n\z))"));
            let regex = self.0.before_final_newline.get_or_init(compile).as_ref();
            regex.map_err(Clone::clone).and_then(|regex| regex.is_match(text))
        } else {
            self.0.usual.is_match(text)
        };
        let shown = || excerpt(source, 120);
        match matched {
            Ok(found) => Finding::of(found, || format!("{subject} does not match /{}/", shown())),
            Err(error) => Finding::Undecided(format!("/{}/ gave up: {error}", shown())),
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Self::new(&source)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.as_str().to_owned()
    }
}

impl JsonSchema for Pattern {
    fn schema_name() -> Cow<'static, str> {
        "Pattern".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}

/// A JSON Schema that an answer must satisfy.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct AnswerSchema(Arc<(Value, jsonschema::Validator)>);

impl AnswerSchema {
    /// Why the answer does not satisfy it.
    pub(crate) fn objection(&self, answer: &str) -> Option<String> {
        let parsed: Value = match serde_json::from_str(answer) {
            Ok(parsed) => parsed,
            Err(error) => return Some(format!("the answer is not JSON: {error}")),
        };
        let error = self.0.1.validate(&parsed).err()?;
        let why = excerpt(&error.to_string(), 200);
        Some(format!("the answer breaks the schema at #{}: {why}", error.instance_path()))
    }
}

impl PartialEq for AnswerSchema {
    fn eq(&self, other: &Self) -> bool {
        self.0.0 == other.0.0
    }
}

impl TryFrom<Value> for AnswerSchema {
    type Error = String;

    fn try_from(schema: Value) -> Result<Self, String> {
        static CACHE: Cache<(Value, jsonschema::Validator)> = Cache(Mutex::new(BTreeMap::new()));
        let key = schema.to_string();
        let compile = || match jsonschema::validator_for(&schema) {
            Ok(validator) => Ok((schema, validator)),
            Err(error) => Err(format!("this is not a valid JSON Schema: {error}")),
        };
        CACHE.get(&key, compile).map(Self)
    }
}

impl From<AnswerSchema> for Value {
    fn from(schema: AnswerSchema) -> Self {
        schema.0.0.clone()
    }
}

impl JsonSchema for AnswerSchema {
    fn schema_name() -> Cow<'static, str> {
        "AnswerSchema".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object"})
    }
}
