use runlines_core::{Message, Role};
use rusqlite::params;
use serde::Serialize;

use super::store::{Chat, ChatStore, DEFAULT_NAMESPACE, row_count, searchable_text};
use super::word_parts::WordParts;
use crate::store::{StoreError, words};

/// Around a match in a snippet. Indexed text contains no such characters.
pub(super) const MARKS: [char; 2] = ['\u{1}', '\u{2}'];
/// Messages read at once. Between two such reads others can use the store.
const BATCH: usize = 200;

/// A message that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub chat_id: String,
    /// Its place in the chat, from 0.
    pub index: u32,
    pub role: Role,
    pub content: String,
    /// About 30 words around the match, as plain text.
    pub excerpt: String,
    /// The same as HTML: escaped, with `<mark>` around each match.
    pub snippet: String,
    /// BM25 as FTS5 gives it: lower is better. 0 if only parts of words match.
    pub rank: f64,
}

/// A row of `messages`.
struct Row {
    id: i64,
    chat_id: String,
    role: Role,
    content: String,
}

impl ChatStore {
    /// The messages that contain every word of `query`, in one chat or in all. Those with whole
    /// words come first, the best of them first; then those with parts of words, the latest first.
    pub fn search(
        &self,
        query: &str,
        chat: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Hit>, StoreError> {
        let mut hits = self.matching(&words::exact_terms(query).join(" AND "), chat, limit)?;
        let Some(parts) = WordParts::of(query) else { return Ok(hits) };
        let mut before = i64::MAX;
        while hits.len() < limit {
            let rows = self.rows_before(before, chat)?;
            let Some(oldest) = rows.last() else { break };
            before = oldest.id;
            for row in rows {
                let Some(marked) = parts.marked(&row.content) else { continue };
                let hit = self.hit(row, &marked, 0.0)?;
                if !hits.iter().any(|old| old.index == hit.index && old.chat_id == hit.chat_id) {
                    hits.push(hit);
                }
                if hits.len() == limit {
                    break;
                }
            }
        }
        Ok(hits)
    }

    /// The chats whose titles contain every word of `query`, each with a title like [`Hit::snippet`].
    pub fn search_titles(&self, query: &str) -> Result<Vec<(Chat, String)>, StoreError> {
        let Some(parts) = WordParts::of(query) else { return Ok(Vec::new()) };
        let found = |chat: Chat| {
            let marked = parts.marked(chat.title.as_deref()?)?;
            Some((chat, as_html(&marked)))
        };
        Ok(self.list(DEFAULT_NAMESPACE, usize::MAX, 0)?.into_iter().filter_map(found).collect())
    }

    pub(super) fn matching(
        &self,
        expression: &str,
        chat: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Hit>, StoreError> {
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let found = (self.db())
            .prepare_cached(
                "SELECT id, chat, message, snippet(message_words, 0, char(1), char(2), '...', 30), rank
                 FROM message_words JOIN messages ON messages.id = message_words.rowid
                 WHERE message_words MATCH ?1 AND (?2 IS NULL OR chat = ?2) ORDER BY rank LIMIT ?3",
            )?
            .query_and_then(params![expression, chat, row_count(limit)], |row| {
                Ok((Row::read(row)?, row.get(3)?, row.get(4)?))
            })?
            .collect::<Result<Vec<(Row, String, f64)>, StoreError>>()?;
        let hit = |(row, marked, rank): (_, String, _)| {
            self.hit(row, &marked.replace(words::GAP, ""), rank)
        };
        found.into_iter().map(hit).collect()
    }

    fn rows_before(&self, id: i64, chat: Option<&str>) -> Result<Vec<Row>, StoreError> {
        let db = self.db();
        let mut select = db.prepare_cached(
            "SELECT id, chat, message FROM messages
             WHERE id < ?1 AND (?2 IS NULL OR chat = ?2) ORDER BY id DESC LIMIT ?3",
        )?;
        select.query_and_then(params![id, chat, row_count(BATCH)], Row::read)?.collect()
    }

    fn hit(&self, row: Row, marked: &str, rank: f64) -> Result<Hit, StoreError> {
        let Row { id, chat_id, role, content } = row;
        let earlier = "SELECT count(*) FROM messages WHERE chat = ? AND id < ?";
        let index = self.db().query_row(earlier, params![chat_id, id], |row| row.get(0))?;
        let (excerpt, snippet) = (marked.replace(MARKS, ""), as_html(marked));
        Ok(Hit { chat_id, index, role, content, excerpt, snippet, rank })
    }
}

impl Row {
    fn read(row: &rusqlite::Row<'_>) -> Result<Self, StoreError> {
        let message: Message = serde_json::from_str(&row.get::<_, String>(2)?)?;
        let (role, content) = (message.role, searchable_text(&message));
        Ok(Self { id: row.get(0)?, chat_id: row.get(1)?, role, content })
    }
}

fn as_html(marked: &str) -> String {
    let escaped = marked.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace(MARKS[0], "<mark>").replace(MARKS[1], "</mark>")
}
