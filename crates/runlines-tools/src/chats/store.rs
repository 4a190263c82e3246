use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::UNIX_EPOCH;

use runlines_core::{Message, locked};
use rusqlite::{Connection, Params, params};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::store::{Format, StoreError, words, write};

pub const DEFAULT_NAMESPACE: &str = "default";

const FORMAT: Format = Format {
    name: "chat store",
    application_id: *b"RLch",
    versions: &[include_str!("schema.sql"), include_str!("schema_2.sql")],
};

/// A chat without its messages. Times are seconds since the epoch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Chat {
    pub id: String,
    pub namespace: String,
    pub title: Option<String>,
    pub created_at: f64,
    pub updated_at: f64,
    pub message_count: u32,
    pub metadata: Map<String, Value>,
}

/// Cheap to clone. Several processes may share one file.
#[derive(Clone, Debug)]
pub struct ChatStore(Arc<Mutex<Connection>>);

impl ChatStore {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(FORMAT.open(path)?.into())))
    }

    /// For chats that are not to be kept.
    pub fn in_memory() -> Result<Self, StoreError> {
        Ok(Self(Arc::new(FORMAT.prepare(Connection::open_in_memory()?)?.into())))
    }

    pub fn create(&self, namespace: &str) -> Result<Chat, StoreError> {
        let id = new_id();
        self.db().execute(
            "INSERT INTO chats (id, namespace, created_at, updated_at) VALUES (?1, ?2, ?3, ?3)",
            params![id, namespace, now()],
        )?;
        self.get(&id)?.ok_or(StoreError::NoSuchChat(id))
    }

    pub fn get(&self, id: &str) -> Result<Option<Chat>, StoreError> {
        Ok(self.select("id = ?", [id])?.pop())
    }

    /// The latest update comes first.
    pub fn list(
        &self,
        namespace: &str,
        limit: usize,
        offset: usize,
    ) -> Result<Vec<Chat>, StoreError> {
        self.select(
            "namespace = ? ORDER BY updated_at DESC, rowid DESC LIMIT ? OFFSET ?",
            params![namespace, row_count(limit), row_count(offset)],
        )
    }

    /// The message is committed when this returns.
    pub fn append(&self, id: &str, message: &Message) -> Result<(), StoreError> {
        let mut db = self.db();
        let change = write(&mut db)?;
        append_message(&change, id, message)?;
        Ok(change.commit()?)
    }

    pub fn messages(&self, id: &str) -> Result<Vec<Message>, StoreError> {
        self.get(id)?.ok_or_else(|| StoreError::NoSuchChat(id.into()))?;
        messages_from(&self.db(), id, 0)
    }

    /// Differs after any change to any chat, by any process.
    pub fn revision(&self) -> Result<(u64, i64), StoreError> {
        let db = self.db();
        Ok((db.total_changes(), db.pragma_query_value(None, "data_version", |row| row.get(0))?))
    }

    pub fn rename(&self, id: &str, title: &str) -> Result<(), StoreError> {
        update(&self.db(), id, "title = ?2", [id, title])
    }

    /// Replaces one key of the chat's metadata and keeps the others.
    pub fn set_metadata(&self, id: &str, key: &str, value: &Value) -> Result<(), StoreError> {
        let assignment = "metadata = json_set(metadata, '$.' || json_quote(?2), json(?3))";
        update(&self.db(), id, assignment, [id, key, &value.to_string()])
    }

    /// Whether there was such a chat.
    pub fn delete(&self, id: &str) -> Result<bool, StoreError> {
        Ok(self.db().execute("DELETE FROM chats WHERE id = ?", [id])? > 0)
    }

    /// Deletes the chats of every namespace, and counts them.
    pub fn clear(&self) -> Result<usize, StoreError> {
        Ok(self.db().execute("DELETE FROM chats", [])?)
    }

    pub(super) fn db(&self) -> MutexGuard<'_, Connection> {
        locked(&self.0)
    }

    fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Chat>, StoreError> {
        let db = self.db();
        let mut select = db.prepare(&format!(
            "SELECT id, namespace, title, created_at, updated_at,
                (SELECT count(*) FROM messages WHERE chat = chats.id), metadata
             FROM chats WHERE {condition}"
        ))?;
        let chats = select.query_and_then(values, |row| {
            Ok(Chat {
                id: row.get(0)?,
                namespace: row.get(1)?,
                title: row.get(2)?,
                created_at: row.get(3)?,
                updated_at: row.get(4)?,
                message_count: row.get(5)?,
                metadata: serde_json::from_str(&row.get::<_, String>(6)?)?,
            })
        })?;
        chats.collect()
    }
}

fn update(db: &Connection, id: &str, set: &str, values: impl Params) -> Result<(), StoreError> {
    match db.execute(&format!("UPDATE chats SET {set} WHERE id = ?1"), values)? {
        0 => Err(StoreError::NoSuchChat(id.into())),
        _ => Ok(()),
    }
}

pub(super) fn messages_from(
    db: &Connection,
    chat: &str,
    first: usize,
) -> Result<Vec<Message>, StoreError> {
    let mut select = db.prepare_cached(
        "SELECT message FROM messages WHERE chat = ? ORDER BY id LIMIT -1 OFFSET ?",
    )?;
    let rows = select.query_map(params![chat, row_count(first)], |row| row.get::<_, String>(0))?;
    rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
}

pub(super) fn append_message(
    db: &Connection,
    chat: &str,
    message: &Message,
) -> Result<(), StoreError> {
    update(db, chat, "updated_at = ?2", params![chat, now()])?;
    insert_message(db, chat, message)
}

pub(super) fn insert_message(
    db: &Connection,
    chat: &str,
    message: &Message,
) -> Result<(), StoreError> {
    let id = db
        .prepare_cached("INSERT INTO messages (chat, message) VALUES (?, ?)")?
        .insert([chat, &serde_json::to_string(message)?])?;
    db.prepare_cached("INSERT INTO message_words (rowid, words) VALUES (?, ?)")?
        .execute(params![id, words::indexed(&searchable_text(message))])?;
    Ok(())
}

pub(super) fn row_count(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// A version 4 UUID, which is what PyHarness's clients expect. It is a name, not a secret.
fn new_id() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// What was said and what tools gave. A search's own results would crowd out what they quote.
pub(super) fn searchable_text(message: &Message) -> String {
    let results = message.tool_results().filter(|result| result.name != super::tool::NAME);
    let said = message.text();
    let texts = [&*said].into_iter().chain(results.map(|result| result.content.as_str()));
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
