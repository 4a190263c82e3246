use runlines_core::{Message, Role};
use rusqlite::params;
use serde::Serialize;

use super::store::{ChatStore, row_count, searchable_text};
use crate::store::{StoreError, words};

/// Around a match in FTS5's snippet. Indexed text contains no such characters.
const MARKS: [char; 2] = ['\u{1}', '\u{2}'];

/// A message that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub chat_id: String,
    pub role: Role,
    pub content: String,
    /// About 30 words around the match, as plain text.
    pub excerpt: String,
    /// The same as HTML: escaped, with `<mark>` around each match.
    pub snippet: String,
    /// BM25 as FTS5 gives it: lower is better.
    pub rank: f64,
}

impl ChatStore {
    /// The messages that contain every word of `query`, best first, in one chat or in all.
    pub fn search(
        &self,
        query: &str,
        chat: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Hit>, StoreError> {
        self.matching(&words::exact_terms(query).join(" AND "), chat, limit)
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
        let db = self.db();
        let mut select = db.prepare_cached(
            "SELECT chat, message, snippet(message_words, 0, char(1), char(2), '...', 30), rank
             FROM message_words JOIN messages ON messages.id = message_words.rowid
             WHERE message_words MATCH ?1 AND (?2 IS NULL OR chat = ?2) ORDER BY rank LIMIT ?3",
        )?;
        let hits = select.query_and_then(params![expression, chat, row_count(limit)], |row| {
            let message: Message = serde_json::from_str(&row.get::<_, String>(1)?)?;
            let marked = row.get::<_, String>(2)?.replace(words::GAP, "");
            Ok(Hit {
                chat_id: row.get(0)?,
                role: message.role,
                content: searchable_text(&message),
                excerpt: marked.replace(MARKS, ""),
                snippet: as_html(&marked),
                rank: row.get(3)?,
            })
        })?;
        hits.collect()
    }
}

fn as_html(marked: &str) -> String {
    let escaped = marked.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace(MARKS[0], "<mark>").replace(MARKS[1], "</mark>")
}
