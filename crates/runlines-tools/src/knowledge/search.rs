use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use runlines_agent::Caller;
use runlines_core::locked;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::base::State;
use super::embed::{NO_MODEL, embed_query};
use super::vectors::{Scored, Vectors};
use super::{Knowledge, keywords};
use crate::catalog::blocking;
use crate::store::StoreError;

const MAX_TOP_K: usize = 100;
/// The constant of reciprocal-rank fusion.
const FUSION_OFFSET: f32 = 60.0;
const INGEST_AGAIN: &str = "ingest again to mend that";

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub text: String,
    pub top_k: usize,
    /// Only the files whose path is this, or ends in it.
    pub source: Option<String>,
    /// A side whose weight is 0 is not searched, unless the other cannot be.
    pub fts_weight: f32,
    pub vector_weight: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Found {
    /// Best first.
    pub passages: Vec<Passage>,
    /// How the search fell short of what was asked, if it did.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Passage {
    pub source: String,
    /// Counted from 0 in its file.
    pub position: u32,
    pub content: String,
    /// The fused score; or, where one side was searched, its cosine or BM25.
    pub score: f32,
}

type Among = Option<Arc<HashSet<i64>>>;

impl Query {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), top_k: 5, source: None, fts_weight: 0.3, vector_weight: 0.7 }
    }

    fn check(&self) -> Result<(), StoreError> {
        let weights = [self.fts_weight, self.vector_weight];
        let why = if self.text.trim().is_empty() {
            "the query is empty".into()
        } else if !(1..=MAX_TOP_K).contains(&self.top_k) {
            format!("top_k must be from 1 to {MAX_TOP_K}")
        } else if !weights.iter().all(|w| w.is_finite() && *w >= 0.0) || weights == [0.0, 0.0] {
            "the weights must be 0 or more, and not both 0".into()
        } else {
            return Ok(());
        };
        Err(StoreError::Invalid(why))
    }
}

impl Knowledge {
    pub async fn search(&self, query: &Query) -> Result<Found, StoreError> {
        self.search_for(query, &Caller::none()).await
    }

    pub(super) async fn search_for(
        &self,
        query: &Query,
        caller: &Caller<'_>,
    ) -> Result<Found, StoreError> {
        query.check()?;
        let state = match self.exists() {
            true => Some(self.with_db(|db| State::read(db)).await?),
            false => None,
        };
        let Some(state) = state.filter(|state| state.chunks > 0) else {
            let note = Some("The knowledge base is empty: ingest a folder first.".into());
            return Ok(Found { passages: Vec::new(), note });
        };
        let among = match query.source.clone() {
            Some(source) => Some(self.with_db(move |db| chunks_of(db, &source)).await?.into()),
            None => None,
        };
        let (mut ranked, note) = self.rank(query, &state, among, caller).await?;
        ranked.truncate(query.top_k);
        Ok(Found { passages: self.with_db(move |db| passages(db, &ranked)).await?, note })
    }

    async fn rank(
        &self,
        query: &Query,
        state: &State,
        among: Among,
        caller: &Caller<'_>,
    ) -> Result<(Vec<Scored>, Option<String>), StoreError> {
        if query.vector_weight == 0.0 {
            return Ok((self.by_keyword(query, among).await?, None));
        }
        let by_meaning = self.by_meaning(query, state, among.clone(), caller);
        let (by_meaning, by_keyword) = match query.fts_weight > 0.0 {
            true => {
                let both = tokio::join!(by_meaning, self.by_keyword(query, among.clone()));
                (both.0, Some(both.1?))
            }
            false => (by_meaning.await, None),
        };
        match (by_meaning, by_keyword) {
            (Ok(found), None) => Ok(found),
            (Ok((by_meaning, note)), Some(by_keyword)) => {
                let sides = [(by_keyword, query.fts_weight), (by_meaning, query.vector_weight)];
                Ok((fuse(sides), note))
            }
            (Err(why), by_keyword) => {
                let by_keyword = match by_keyword {
                    Some(found) => found,
                    None => self.by_keyword(query, among).await?,
                };
                Ok((by_keyword, Some(format!("Searched by keyword only: {why}."))))
            }
        }
    }

    async fn by_keyword(&self, query: &Query, among: Among) -> Result<Vec<Scored>, StoreError> {
        let (text, count) = (query.text.clone(), 2 * query.top_k);
        self.with_db(move |db| keywords::best(db, &text, count, among.as_deref())).await
    }

    /// The ranking and a note on it, or why there is none.
    async fn by_meaning(
        &self,
        query: &Query,
        state: &State,
        among: Among,
        caller: &Caller<'_>,
    ) -> Result<(Vec<Scored>, Option<String>), String> {
        let client = self.embedder.as_ref().ok_or(NO_MODEL)?;
        match (state.model.as_deref(), client.model()) {
            (None, _) => return Err(format!("nothing is embedded; {INGEST_AGAIN}")),
            (Some(theirs), ours) if theirs != ours => {
                return Err(format!("the vectors are from {theirs}, not {ours}; {INGEST_AGAIN}"));
            }
            _ => {}
        }
        let asked = embed_query(client, &query.text, &state.probe, caller);
        let both = tokio::try_join!(self.vectors(state.revision), asked);
        let (vectors, asked) = both.map_err(|error| error.to_string())?;
        let asked = asked.filter(|asked| asked.len() == vectors.dimension);
        let asked = asked.ok_or_else(|| format!("the embedding model changed; {INGEST_AGAIN}"))?;
        let missing = (state.chunks as usize).saturating_sub(vectors.chunks.len());
        let note = (missing > 0).then(|| {
            format!("{missing} of {} chunks are not embedded; {INGEST_AGAIN}.", state.chunks)
        });
        let count = 2 * query.top_k;
        Ok((blocking(move || vectors.nearest(&asked, count, among.as_deref())).await, note))
    }

    /// Read from the file again only after it has changed, in this process or another.
    async fn vectors(&self, revision: i64) -> Result<Arc<Vectors>, StoreError> {
        let loaded = self.loaded.clone();
        let current =
            move |kept: &Option<Arc<Vectors>>| kept.clone().filter(|v| v.revision >= revision);
        if let Some(vectors) = current(&locked(&loaded)) {
            return Ok(vectors);
        }
        self.with_db(move |db| {
            // Another search may have loaded them while this one waited for the connection.
            let kept = current(&locked(&loaded));
            let vectors = kept.map_or_else(|| Vectors::load(db).map(Arc::new), Ok)?;
            Ok(locked(&loaded).insert(vectors).clone())
        })
        .await
    }
}

fn fuse(sides: [(Vec<Scored>, f32); 2]) -> Vec<Scored> {
    let mut scores = BTreeMap::new();
    for (ranking, weight) in sides {
        for (rank, (chunk, _)) in ranking.into_iter().enumerate() {
            *scores.entry(chunk).or_insert(0.0) += weight / (FUSION_OFFSET + rank as f32);
        }
    }
    let mut fused: Vec<Scored> = scores.into_iter().collect();
    fused.sort_by(|a, b| b.1.total_cmp(&a.1));
    fused
}

fn chunks_of(db: &Connection, source: &str) -> Result<HashSet<i64>, StoreError> {
    let mut select = db.prepare_cached(
        "SELECT id FROM chunks WHERE file IN (SELECT name FROM files
            WHERE name = ?1 OR substr(replace(name, '\\', '/'), -length(?1) - 1) = '/' || ?1)",
    )?;
    let chunks = select.query_map([source.trim_start_matches("./")], |row| row.get(0))?;
    let chunks: HashSet<i64> = chunks.collect::<Result<_, _>>()?;
    match chunks.is_empty() {
        true => Err(StoreError::Invalid(format!("the knowledge base has no file `{source}`"))),
        false => Ok(chunks),
    }
}

/// A chunk that was removed meanwhile is left out.
fn passages(db: &Connection, ranked: &[Scored]) -> Result<Vec<Passage>, StoreError> {
    let mut select =
        db.prepare_cached("SELECT file, position, content FROM chunks WHERE id = ?")?;
    let passages = ranked.iter().filter_map(|&(chunk, score)| {
        let passage = select.query_row([chunk], |row| {
            Ok(Passage { source: row.get(0)?, position: row.get(1)?, content: row.get(2)?, score })
        });
        passage.optional().transpose()
    });
    Ok(passages.collect::<Result<_, _>>()?)
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passages = (1..).zip(&self.passages).map(|(number, passage)| {
            let Passage { source, content, score, .. } = passage;
            // BM25 gives next to nothing for a word that most of a small folder contains.
            let score = if *score < 1e-4 { String::new() } else { format!(" (score {score:.4})") };
            format!("[{number}] {source}{score}\n{content}")
        });
        let nothing = self.passages.is_empty().then(|| "Nothing was found.".to_owned());
        let parts: Vec<String> = passages.chain(nothing).chain(self.note.clone()).collect();
        f.write_str(&parts.join("\n\n"))
    }
}
