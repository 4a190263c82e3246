//! Giving each chunk a vector, once.

use std::time::Duration;

use runlines_agent::Caller;
use runlines_llm::{Client, Patience};
use rusqlite::{Connection, params};

use super::base::State;
use super::vectors::{dot, to_blob, unit};
use super::{Ingested, Knowledge};
use crate::store::{StoreError, write};

/// Chunks in a request. Each batch is committed before the next is sent.
const BATCH: u32 = 64;
const PATIENCE: Patience = Patience { timeout: Duration::from_secs(120), max_retries: 2 };
/// A local server gives any model the name that it is asked for, so a name alone proves nothing.
/// Changing this text makes every store embed again.
const PROBE: &str = "runlines embedding probe";
/// One model's vectors for one text differ a little from call to call.
const SAME_MODEL_COSINE: f32 = 0.99;

pub(super) const NO_MODEL: &str = "no embedding model is set";

impl Knowledge {
    pub(super) async fn embed_missing(
        &self,
        report: &mut Ingested,
        caller: &Caller<'_>,
    ) -> Result<(), StoreError> {
        let Some(client) = &self.embedder else {
            report.note = Some(format!("Search is by keyword only: {NO_MODEL}."));
            return Ok(());
        };
        let (model, probe) = (client.model().to_owned(), embed_one(client, PROBE, caller).await?);
        let dimension = probe.len();
        if self.with_db(move |db| adopt_model(db, &model, &probe)).await? {
            report.note = Some("The embedding model changed, so all was embedded again.".into());
        }
        let mut after = 0;
        loop {
            let (ids, texts) = self.with_db(move |db| next_batch(db, after)).await?;
            let Some(&last) = ids.last() else { return Ok(()) };
            let vectors = embed(client, &texts, caller).await?;
            if vectors.iter().any(|vector| vector.len() != dimension) {
                return Err(StoreError::Embedding("the vectors differ in length".into()));
            }
            report.chunks_embedded += ids.len();
            self.with_db(move |db| keep_vectors(db, &ids, &vectors)).await?;
            after = last;
        }
    }
}

async fn embed(
    client: &Client,
    texts: &[String],
    caller: &Caller<'_>,
) -> Result<Vec<Vec<f32>>, StoreError> {
    let vectors = caller.embed(client, texts, PATIENCE).await;
    let vectors = vectors.map_err(|error| StoreError::Embedding(error.to_string()))?;
    Ok(vectors.into_iter().map(unit).collect())
}

async fn embed_one(
    client: &Client,
    text: &str,
    caller: &Caller<'_>,
) -> Result<Vec<f32>, StoreError> {
    let vector = embed(client, &[text.to_owned()], caller).await?.pop().filter(|v| !v.is_empty());
    vector.ok_or_else(|| StoreError::Embedding("the reply contains no vector".into()))
}

/// The query's vector, unless the model is not the one that gave `known_probe`.
pub(super) async fn embed_query(
    client: &Client,
    query: &str,
    known_probe: &[f32],
    caller: &Caller<'_>,
) -> Result<Option<Vec<f32>>, StoreError> {
    let mut vectors =
        embed(client, &[PROBE.to_owned(), query.to_owned()], caller).await?.into_iter();
    let is_same = vectors.next().is_some_and(|probe| is_same_model(known_probe, &probe));
    Ok(vectors.next().filter(|_| is_same))
}

fn is_same_model(known: &[f32], probe: &[f32]) -> bool {
    known == probe || (known.len() == probe.len() && dot(known, probe) > SAME_MODEL_COSINE)
}

/// Records the model. Says whether another one's vectors were thrown away.
fn adopt_model(db: &mut Connection, model: &str, probe: &[f32]) -> Result<bool, StoreError> {
    let change = write(db)?;
    let known = State::read(&change)?.probe;
    let mut thrown_away = 0;
    if !is_same_model(&known, probe) {
        thrown_away = change.execute("DELETE FROM vectors", [])?;
        change.execute("UPDATE state SET probe = ?, revision = revision + 1", [to_blob(probe)])?;
    }
    change.execute("UPDATE state SET model = ?", [model])?;
    change.commit()?;
    Ok(thrown_away > 0)
}

fn next_batch(db: &Connection, after: i64) -> Result<(Vec<i64>, Vec<String>), StoreError> {
    let mut select = db.prepare_cached(
        "SELECT id, content FROM chunks
         WHERE id > ? AND NOT EXISTS (SELECT 1 FROM vectors WHERE chunk = id) ORDER BY id LIMIT ?",
    )?;
    let rows = select.query_map(params![after, BATCH], |row| <(i64, String)>::try_from(row))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

fn keep_vectors(db: &mut Connection, ids: &[i64], vectors: &[Vec<f32>]) -> Result<(), StoreError> {
    let change = write(db)?;
    for (id, vector) in ids.iter().zip(vectors) {
        // Another process may have embedded or removed the chunk meanwhile.
        let insert = "INSERT OR IGNORE INTO vectors SELECT id, ?2 FROM chunks WHERE id = ?1";
        change.prepare_cached(insert)?.execute(params![id, to_blob(vector)])?;
    }
    Ok(change.commit()?)
}
