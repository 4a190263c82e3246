//! A tree to typed values. The type decides what a scalar means, so `007` and `no` stay text
//! wherever text is expected.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, MapAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::{Kind, Node};
use crate::error::{Problem, Result};

/// Types that may be written as a bare value, and the key that the value is for.
const SHORTHANDS: [(&str, &str); 3] =
    [("Rubric", "rule"), ("ArgumentRule", "equals"), ("ScriptedTurn", "text")];

impl Node {
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Reader { node: self, strict: true })
            .map_err(|problem| problem.or_at(self.at))
    }

    /// Reads the keys that `T` has, from a map that has others too.
    pub(crate) fn part<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Reader { node: self, strict: false })
            .map_err(|problem| problem.or_at(self.at))
    }

    pub(crate) fn read_required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key).ok_or_else(|| self.at.problem(format!("`{key}` is missing")))?.read()
    }

    /// The default, if the key is absent.
    pub(crate) fn read_key<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        self.get(key).map_or_else(|| Ok(T::default()), Node::read)
    }
}

/// The keys of a struct.
pub(crate) fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut keys: &[&str] = &[];
    let _ = T::deserialize(KeyProbe(&mut keys));
    keys
}

struct KeyProbe<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for KeyProbe<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Problem::default())
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        _: V,
    ) -> Result<V::Value> {
        *self.0 = keys;
        Err(Problem::default())
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    strict: bool,
}

impl<'a> Reader<'a> {
    fn of(node: &'a Node) -> Self {
        Self { node, strict: true }
    }

    fn scalar<T>(self, expected: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.node.text().and_then(parse).ok_or_else(|| self.node.mismatch(expected))
    }

    fn placed<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|problem| problem.or_at(self.node.at))
    }
}

fn float(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

fn whole(text: &str) -> Option<i64> {
    let from_float =
        || float(text).filter(|n| n.fract() == 0.0 && n.abs() < 1e15).map(|n| n as i64);
    text.parse().ok().or_else(from_float)
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// Where any type will do, only JSON's own spellings are numbers.
fn visit_plain<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value> {
    match (text, text.parse::<serde_json::Number>()) {
        ("true" | "True" | "TRUE", _) => visitor.visit_bool(true),
        ("false" | "False" | "FALSE", _) => visitor.visit_bool(false),
        (_, Ok(number)) => number.deserialize_any(visitor).map_err(serde::de::Error::custom),
        _ => visitor.visit_str(text),
    }
}

macro_rules! same_as {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.placed(match &self.node.kind {
            Kind::Null => visitor.visit_unit(),
            Kind::Scalar { text, plain: true } => visit_plain(text, visitor),
            Kind::Scalar { text, .. } => visitor.visit_str(text),
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
        })
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.scalar("true or false", boolean)?)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.placed(visitor.visit_i64(self.scalar("a whole number", whole)?))
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.scalar("a number such as 0.5", float)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.placed(visitor.visit_str(self.scalar("text", Some)?))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.placed(
            visitor.visit_seq(SeqDeserializer::new(self.node.items().iter().map(Reader::of))),
        )
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !self.node.is_map() && !self.node.is_null() {
            return Err(self.node.mismatch("keys and values"));
        }
        let entries = self.node.entries().iter().map(|(k, v)| (Reader::of(k), Reader::of(v)));
        self.placed(visitor.visit_map(MapDeserializer::new(entries)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let shorthand = || SHORTHANDS.iter().find(|(short, _)| *short == name);
        if let Some((_, key)) =
            (!self.node.is_map() && !self.node.is_null()).then(shorthand).flatten()
        {
            let long = Node::map([(*key, self.node.clone())], self.node.at);
            return Reader::of(&long).deserialize_struct(name, keys, visitor);
        }
        if self.strict || !self.node.is_map() {
            self.node.only(&[keys])?;
        }
        let entries = self.node.entries().iter();
        let entries = entries.filter(|(key, value)| !value.is_null() && keys.contains(&key.name()));
        self.placed(visitor.visit_map(Fields { entries, value: self.node }))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.placed(visitor.visit_enum(self.scalar("a name", Some)?.into_deserializer()))
    }

    same_as!(deserialize_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    same_as!(deserialize_f64: deserialize_f32);
    same_as!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! { bytes byte_buf unit unit_struct tuple tuple_struct }
}

impl<'de> IntoDeserializer<'de, Problem> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// A struct's entries. What a field's own validation refuses is placed at that field.
struct Fields<'a, I> {
    entries: I,
    value: &'a Node,
}

impl<'de, 'a, I: Iterator<Item = &'a (Node, Node)>> MapAccess<'de> for Fields<'a, I> {
    type Error = Problem;

    fn next_key_seed<K: serde::de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.value = value;
        seed.deserialize(Reader::of(key)).map(Some)
    }

    fn next_value_seed<V: serde::de::DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let reader = Reader::of(self.value);
        reader.placed(seed.deserialize(reader))
    }
}
