//! A turn is a user's message and what follows it. Its state is JSON of the caller's choosing.

use runlines_core::{Message, Role};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::{ChatStore, append_message, messages_from, row_count};
use crate::store::{StoreError, write};

#[derive(Debug, PartialEq)]
pub struct StoredTurn<S> {
    /// The place of its first message in the chat, from 0.
    pub first: usize,
    pub messages: Vec<Message>,
    /// `None` for the instructions before the first turn, and for a turn of format 1 or an import.
    pub state: Option<S>,
}

impl ChatStore {
    /// Replaces the state of the turn that begins at `first`. `message` is appended in the same
    /// commit.
    pub fn keep_turn(
        &self,
        id: &str,
        first: usize,
        state: &impl Serialize,
        message: Option<&Message>,
    ) -> Result<(), StoreError> {
        let mut db = self.db();
        let change = write(&mut db)?;
        message.map(|message| append_message(&change, id, message)).transpose()?;
        change.execute(
            "INSERT OR REPLACE INTO turns SELECT id, ?2, ?3 FROM chats WHERE id = ?1",
            params![id, row_count(first), serde_json::to_string(state)?],
        )?;
        Ok(change.commit()?)
    }

    /// The turns from the one that begins at `first`, as they were at one moment.
    pub fn turns<S: DeserializeOwned>(
        &self,
        id: &str,
        mut first: usize,
    ) -> Result<Vec<StoredTurn<S>>, StoreError> {
        let mut db = self.db();
        let moment = db.transaction()?;
        let mut turns: Vec<StoredTurn<S>> = Vec::new();
        for message in messages_from(&moment, id, first)? {
            match turns.last_mut().filter(|_| message.role != Role::User) {
                Some(turn) => turn.messages.push(message),
                None => {
                    let state = latest_state(&moment, id, [first, first])?;
                    turns.push(StoredTurn { first, messages: vec![message], state });
                }
            }
            first += 1;
        }
        Ok(turns)
    }

    pub fn last_turn_state<S: DeserializeOwned>(&self, id: &str) -> Result<Option<S>, StoreError> {
        latest_state(&self.db(), id, [0, usize::MAX])
    }
}

fn latest_state<S: DeserializeOwned>(
    db: &Connection,
    id: &str,
    [from, to]: [usize; 2],
) -> Result<Option<S>, StoreError> {
    let mut select = db.prepare_cached(
        "SELECT state FROM turns WHERE chat = ? AND question BETWEEN ? AND ?
         ORDER BY question DESC LIMIT 1",
    )?;
    let values = params![id, row_count(from), row_count(to)];
    let state: Option<String> = select.query_row(values, |row| row.get(0)).optional()?;
    Ok(state.as_deref().map(serde_json::from_str).transpose()?)
}
