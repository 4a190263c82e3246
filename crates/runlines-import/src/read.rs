use serde_json::{Deserializer, Value};

use crate::formats::{agentci, atif, chat};
use crate::{Conversation, ImportError, RawSpan, spans};

pub const MAX_FILE_BYTES: usize = 256 << 20;

/// The conversations in a JSON or JSON Lines file. The format is told from the content.
pub fn read(file: impl AsRef<[u8]>) -> Result<Vec<Conversation>, ImportError> {
    if file.as_ref().len() > MAX_FILE_BYTES {
        return Err(ImportError::TooLarge { limit: MAX_FILE_BYTES });
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(file.as_ref());
    if malformed {
        return Err(ImportError::NotText);
    }
    let documents: Result<Vec<Value>, _> = Deserializer::from_str(&text).into_iter().collect();
    let mut found = Found::default();
    found.add(&Value::Array(documents.map_err(ImportError::NotJson)?))?;
    let mut conversations = found.conversations;
    conversations.extend(spans::conversations(&found.spans));
    if conversations.is_empty() { Err(ImportError::NoConversation) } else { Ok(conversations) }
}

#[derive(Default)]
struct Found {
    conversations: Vec<Conversation>,
    /// Kept until the end, since one trace may be spread over many records.
    spans: Vec<RawSpan>,
    records: usize,
}

impl Found {
    fn add(&mut self, value: &Value) -> Result<(), ImportError> {
        let list = ["data", "runs", "traces"]
            .iter()
            .fold(value, |list, key| list.get(key).unwrap_or(list));
        match list.as_array() {
            Some(records) if !chat::is_list(list) => {
                records.iter().try_for_each(|record| self.add(record))
            }
            _ => self.add_record(value),
        }
    }

    fn add_record(&mut self, value: &Value) -> Result<(), ImportError> {
        self.records += 1;
        let record = self.records;
        if let Some(spans) = spans::exported(value) {
            self.spans.extend(spans);
            return Ok(());
        }
        let (format, conversation) = if atif::is_trajectory(value) {
            ("an ATIF trajectory", atif::read(value))
        } else if chat::is_chat(value) {
            ("a message list", chat::read(value))
        } else if agentci::is_trace(value) {
            ("an AgentCI trace", agentci::read(value))
        } else {
            return Err(ImportError::UnknownFormat { record });
        };
        let malformed = |problem| ImportError::Malformed { record, format, problem };
        self.conversations.push(conversation.map_err(malformed)?);
        Ok(())
    }
}
