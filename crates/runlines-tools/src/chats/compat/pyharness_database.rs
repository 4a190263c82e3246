use std::collections::VecDeque;
use std::path::Path;

use runlines_core::{Message, Part, Role, ToolCall, ToolResult};
use rusqlite::{Connection, OpenFlags, params};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::chats::store::{ChatStore, insert_message};
use crate::store::{StoreError, write};

const NO_RESULT: &str = "The result of this call was not recorded.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub chats: usize,
    pub messages: usize,
    /// Chats that the store already had. They are left as they are.
    pub skipped: usize,
}

#[derive(Deserialize)]
struct StoredCall {
    #[serde(default)]
    id: Option<String>,
    tool_name: String,
    arguments: Value,
}

impl ChatStore {
    /// Copies the chats of a `pyharness_sessions.db`, all or none, under their own ids.
    pub fn import_pyharness(&self, path: &Path) -> Result<Imported, StoreError> {
        let unreadable = |error| StoreError::Open {
            path: path.into(),
            reason: format!("{error}; expected PyHarness's pyharness_sessions.db"),
        };
        let old = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(unreadable)?;
        let mut sessions = old
            .prepare("SELECT id, namespace, created_at, updated_at, metadata FROM sessions")
            .map_err(unreadable)?;
        let mut db = self.db();
        let change = write(&mut db)?;
        let mut imported = Imported::default();
        for session in sessions.query_map([], |row| row.try_into())? {
            let (id, namespace, created, updated, metadata): (String, String, f64, f64, String) =
                session?;
            let mut metadata: Map<String, Value> = serde_json::from_str(&metadata)?;
            let title = metadata.shift_remove("title");
            let (title, metadata) = (title.as_ref().and_then(Value::as_str), Value::from(metadata));
            let added = change.execute(
                "INSERT OR IGNORE INTO chats VALUES (?, ?, ?, ?, ?, ?)",
                params![id, namespace, title, created, updated, metadata.to_string()],
            )?;
            if added == 0 {
                imported.skipped += 1;
                continue;
            }
            imported.chats += 1;
            for message in read_messages(&old, &id)? {
                insert_message(&change, &id, &message)?;
                imported.messages += 1;
            }
        }
        change.commit()?;
        Ok(imported)
    }
}

fn read_messages(old: &Connection, session: &str) -> Result<Vec<Message>, StoreError> {
    let mut select = old.prepare_cached(
        "SELECT role, content, name, tool_calls FROM messages WHERE session_id = ? ORDER BY id",
    )?;
    let mut history = History::default();
    for row in select.query_map([session], |row| row.try_into())? {
        let (role, content, name, calls): (String, String, Option<String>, String) = row?;
        match serde_json::from_value(role.into())? {
            Role::Tool => history.add_result(name.unwrap_or_default(), content),
            role => history.add(role, content, serde_json::from_str(&calls)?),
        }
    }
    history.close_calls();
    Ok(history.messages)
}

/// PyHarness does not store which call a result answers. It runs calls in order, so they pair up.
/// Providers refuse a call without a result, and a result without a call.
#[derive(Default)]
struct History {
    messages: Vec<Message>,
    open: VecDeque<ToolCall>,
}

impl History {
    fn add(&mut self, role: Role, text: String, calls: Vec<StoredCall>) {
        self.close_calls();
        for (index, StoredCall { id, tool_name, arguments }) in calls.into_iter().enumerate() {
            let made_up = || format!("call_{}_{index}", self.messages.len());
            let id = id.filter(|id| !id.is_empty()).unwrap_or_else(made_up);
            self.open.push_back(ToolCall { id, name: tool_name, arguments: arguments.to_string() });
        }
        let text = (!text.is_empty() || self.open.is_empty()).then_some(Part::Text(text));
        let parts = text.into_iter().chain(self.open.iter().cloned().map(Part::ToolCall));
        self.messages.push(Message::new(role, parts.collect()));
    }

    fn add_result(&mut self, tool_name: String, content: String) {
        if self.open.is_empty() {
            let call = StoredCall { id: None, tool_name, arguments: Map::new().into() };
            self.add(Role::Assistant, String::new(), vec![call]);
        }
        self.answer(content, false);
    }

    fn close_calls(&mut self) {
        while !self.open.is_empty() {
            self.answer(NO_RESULT.into(), true);
        }
    }

    fn answer(&mut self, content: String, is_error: bool) {
        if let Some(ToolCall { id: call_id, name, .. }) = self.open.pop_front() {
            self.messages.push(Message::tool(ToolResult { call_id, name, content, is_error }));
        }
    }
}
