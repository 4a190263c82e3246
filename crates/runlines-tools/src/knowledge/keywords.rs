//! The keyword side of a search: BM25 over the words that tell chunks apart.

use std::collections::HashSet;

use rusqlite::{Connection, params};

use super::base::State;
use super::vectors::Scored;
use crate::store::{StoreError, words};

/// A word is common if it is in more than this many chunks, and in more than this share of them.
/// Scoring such words takes most of a search's time and decides little.
const COMMON_COUNT: u32 = 1000;
const COMMON_SHARE: u32 = 20;

pub(super) fn best(
    db: &Connection,
    query: &str,
    count: usize,
    among: Option<&HashSet<i64>>,
) -> Result<Vec<Scored>, StoreError> {
    let terms = words::loose_terms(query);
    let telling = telling_terms(db, &terms)?;
    // With no telling word in reach, a chunk that has all of the common ones is best.
    for expression in [telling.join(" OR "), terms.join(" AND "), terms.join(" OR ")] {
        let mut found = matches(db, &expression)?;
        found.retain(|(chunk, _)| among.is_none_or(|among| among.contains(chunk)));
        if !found.is_empty() {
            found.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            found.truncate(count);
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

fn telling_terms<'a>(db: &Connection, terms: &'a [String]) -> Result<Vec<&'a str>, StoreError> {
    let most = (State::read(db)?.chunks / COMMON_SHARE).max(COMMON_COUNT);
    let mut is_common =
        db.prepare_cached("SELECT 1 FROM chunk_words WHERE chunk_words MATCH ? LIMIT 1 OFFSET ?")?;
    let mut telling = Vec::new();
    for term in terms {
        if !is_common.exists(params![term, most])? {
            telling.push(term.as_str());
        }
    }
    Ok(telling)
}

fn matches(db: &Connection, expression: &str) -> rusqlite::Result<Vec<Scored>> {
    if expression.is_empty() {
        return Ok(Vec::new());
    }
    db.prepare_cached(
        "SELECT rowid, -bm25(chunk_words) FROM chunk_words WHERE chunk_words MATCH ?",
    )?
    .query_map([expression], |row| row.try_into())?
    .collect()
}
