//! Splits a file into records as it is read, so that only one is in memory at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Value, json};

use crate::ImportError;
use crate::formats::{self, chat};
use crate::json::first;
use crate::spans::{self, RawSpan};

/// Of one conversation or trace, which is parsed in memory. A file may have any number of them.
pub const MAX_RECORD_BYTES: usize = 256 << 20;

/// The keys under which exports list their records.
const RECORDS: &[&str] =
    &["data", "runs", "traces", "simulations", "samples", "eval_cases", "evalCases"];
const BUFFER_BYTES: usize = 64 << 10;

pub(crate) enum Record<'a> {
    Whole(Value),
    Span(RawSpan),
    /// What an object has before the records that it lists.
    Header(&'a Value),
}

type Take<'a> = &'a mut dyn FnMut(Record<'_>) -> Result<(), ImportError>;

pub(crate) fn each_record(
    file: impl Read,
    limit: usize,
    take: Take<'_>,
) -> Result<(), ImportError> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut text = BufReader::with_capacity(BUFFER_BYTES, decoded);
    let start = text.fill_buf()?;
    if start.starts_with(b"PK\x03") {
        return Err(ImportError::Zip);
    } else if str::from_utf8(start).is_err_and(|error| error.error_len().is_some()) {
        return Err(ImportError::NotText);
    }
    let bytes = Cell::new(0);
    let text = BufReader::with_capacity(BUFFER_BYTES, Counted { text, bytes: &bytes, limit });
    let mut json = Deserializer::from_reader(text);
    let mut walk = Walk { take, bytes: &bytes, failure: None };
    let mut messages = Vec::new();
    let mut documents = || {
        loop {
            match json.end() {
                Ok(()) => return walk.flush(&mut messages),
                Err(error) if error.is_io() => return Err(error),
                Err(_) => {
                    let document = Seed(&mut walk, List::Records).deserialize(&mut json)?;
                    walk.add(document, &mut messages)?;
                }
            }
        }
    };
    documents().map_err(|error: serde_json::Error| match walk.failure.take() {
        Some(failure) => failure,
        None if bytes.get() > limit => ImportError::RecordTooLarge { limit },
        None if error.is_io() => ImportError::Io(error.into()),
        None => ImportError::NotJson(error),
    })
}

/// Fails when more than `limit` bytes were read since the last record.
struct Counted<'a, R> {
    text: R,
    bytes: &'a Cell<usize>,
    limit: usize,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.text.read(buffer)?;
        self.bytes.set(self.bytes.get() + read);
        if self.bytes.get() > self.limit {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(read)
        }
    }
}

struct Walk<'a> {
    take: Take<'a>,
    bytes: &'a Cell<usize>,
    /// Kept here, since the parser carries only errors of its own.
    failure: Option<ImportError>,
}

impl Walk<'_> {
    fn give<E: de::Error>(&mut self, record: Record<'_>) -> Result<(), E> {
        self.bytes.set(0);
        (self.take)(record).map_err(|failure| {
            self.failure = Some(failure);
            E::custom("the import failed")
        })
    }

    /// Messages in a row are one conversation, and wait in `messages` until it ends.
    fn add<E: de::Error>(
        &mut self,
        item: Option<Value>,
        messages: &mut Vec<Value>,
    ) -> Result<(), E> {
        let Some(item) = item else { return Ok(()) };
        let is_record = |item: &Value| formats::is_known(item) && !chat::is_message(item);
        let session = |item| first(item, &["session_id", "sessionId", "conversation_id"]);
        let is_other_session = messages.first().is_some_and(|first| {
            let ids = [session(first), session(&item)];
            ids[0] != ids[1] && !ids.iter().any(|id| id.is_null())
        });
        if is_other_session || (!messages.is_empty() && is_record(&item)) {
            self.flush(messages)?;
        }
        if messages.is_empty() && !chat::is_message(&item) {
            return self.give(Record::Whole(item));
        }
        messages.push(item);
        Ok(())
    }

    fn flush<E: de::Error>(&mut self, messages: &mut Vec<Value>) -> Result<(), E> {
        match std::mem::take(messages) {
            none if none.is_empty() => Ok(()),
            messages => self.give(Record::Whole(messages.into())),
        }
    }
}

/// What the items are, if a value turns out to be a list.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Records,
    /// OTLP's resources or scopes, which contain nothing that is read but their spans.
    SpanGroups,
    OtlpSpans,
    /// Those of a tracing tool, or else those of an AgentCI trace, which is one record.
    Spans,
    Observations,
    /// Nothing to hand on: only an object here has records.
    Kept,
}

/// Gives what is left of a value once the records in it are handed on, if that means anything.
struct Seed<'w, 'a>(&'w mut Walk<'a>, List);

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = Option<Value>;

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_, '_> {
    type Value = Option<Value>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let Self(walk, list) = self;
        let (mut kept, mut is_spent) = (Vec::new(), list != List::Spans);
        match list {
            List::Records => loop {
                // A list inside a list of messages is a message too.
                let item = match kept.is_empty() {
                    true => items.next_element_seed(Seed(walk, list))?,
                    false => items.next_element()?.map(Some),
                };
                let Some(item) = item else { break walk.flush(&mut kept)? };
                walk.add(item, &mut kept)?;
            },
            List::Kept => return Value::deserialize(SeqAccessDeserializer::new(items)).map(Some),
            List::SpanGroups => while items.next_element_seed(Seed(walk, list))?.is_some() {},
            _ => {
                while let Some(item) = items.next_element::<Value>()? {
                    let span = match list {
                        List::OtlpSpans => Some(spans::otlp_span(&item)),
                        List::Observations => spans::observation(&item),
                        _ => spans::listed(&item).filter(|_| kept.is_empty()),
                    };
                    is_spent |= span.is_some();
                    match span {
                        Some(span) => walk.give(Record::Span(span))?,
                        None if list == List::Spans => kept.push(item),
                        None => {}
                    }
                }
            }
        }
        Ok((!is_spent || !kept.is_empty()).then(|| kept.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let Self(walk, list) = self;
        let (mut object, mut is_spent) = (json!({}), false);
        while let Some(key) = fields.next_key::<String>()? {
            let inner = match key.as_str() {
                "spans" if list == List::SpanGroups => Some(List::OtlpSpans),
                key if spans::GROUPS.contains(&key) => Some(List::SpanGroups),
                "spans" => Some(List::Spans),
                "observations" => Some(List::Observations),
                "trace" => Some(List::Kept),
                key if RECORDS.contains(&key) => Some(List::Records),
                _ => None,
            };
            // In a conversation or a message, such a key means something else.
            let is_own = || chat::is_chat(&object) || !first(&object, &["role", "type"]).is_null();
            let Some(inner) = inner.filter(|inner| *inner != List::Records || !is_own()) else {
                object[key] = fields.next_value()?;
                continue;
            };
            if key == "simulations" {
                walk.give(Record::Header(&object))?;
            }
            match fields.next_value_seed(Seed(walk, inner))? {
                Some(rest) => object[key] = rest,
                // What is around a trace's observations says what was asked and answered.
                None if inner == List::Observations => object[key] = json!([]),
                None => is_spent = true,
            }
        }
        Ok((!is_spent || formats::is_known(&object)).then_some(object))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(text.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Some(number.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Some(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Some(number.into()))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Some(flag.into()))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Some(Value::Null))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_on_a_record_and_not_on_the_file() {
        let count = |file: &mut dyn Read| {
            let mut records = 0;
            let mut take = |_: Record<'_>| {
                records += 1;
                Ok(())
            };
            each_record(file, 200_000, &mut take).map(|()| records)
        };
        let record = json!({"messages": [{"role": "user", "content": "x".repeat(10_000)}]});
        let span = json!({"name": "x".repeat(10_000), "start_time": 1});
        let [records, spans] = [&record, &span].map(|one| vec![one; 50]);
        for file in [
            json!(records).to_string(),
            format!("{record}\n").repeat(50),
            json!({"data": {"runs": records}}).to_string(),
            json!({"spans": spans}).to_string(),
            json!({"trace": {"batches": [{"scopeSpans": [{"spans": spans}]}]}}).to_string(),
        ] {
            assert_eq!(count(&mut file.as_bytes()).ok(), Some(50), "{}", &file[..40]);
        }
        let endless = count(&mut br#"[{"messages": ""#.chain(io::repeat(b'x')));
        assert!(matches!(endless, Err(ImportError::RecordTooLarge { limit: 200_000 })));
    }
}
