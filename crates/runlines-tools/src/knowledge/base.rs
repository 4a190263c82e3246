use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use runlines_core::env::Secrets;
use runlines_core::locked;
use runlines_core::text::counted;
use runlines_llm::Client;
use rusqlite::Connection;
use serde::Serialize;

use super::vectors::{self, Vectors};
use crate::catalog::blocking;
use crate::store::{Format, StoreError};

const FORMAT: Format = Format {
    name: "knowledge store",
    application_id: *b"RLkn",
    versions: &[include_str!("schema.sql")],
};

/// A knowledge base, and its tools: `ingest_directory`, `knowledge_search`, `hybrid_search` and
/// `knowledge_stats`. Clones share one connection and one copy of the vectors.
#[derive(Clone)]
pub struct Knowledge {
    file: PathBuf,
    pub(super) workspace: PathBuf,
    pub(super) embedder: Option<Client>,
    pub(super) secrets: Secrets,
    db: Arc<Mutex<Option<Connection>>>,
    pub(super) loaded: Arc<Mutex<Option<Arc<Vectors>>>>,
    /// Two ingests at once would pay for the same vectors.
    pub(super) ingesting: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stats {
    pub files: u32,
    pub chunks: u32,
    /// Chunks that have a vector.
    pub embedded: u32,
    pub model: Option<String>,
    pub dimension: usize,
}

/// The store's one row about itself.
pub(super) struct State {
    pub(super) revision: i64,
    pub(super) chunks: u32,
    pub(super) model: Option<String>,
    /// Empty until something is embedded.
    pub(super) probe: Vec<f32>,
}

impl Knowledge {
    /// The file is made by the first ingest. With no `embedder`, search is by keyword.
    pub fn new(store_file: PathBuf, workspace: PathBuf, embedder: Option<Client>) -> Self {
        let (secrets, db, loaded, ingesting) = Default::default();
        Self { file: store_file, workspace, embedder, secrets, db, loaded, ingesting }
    }

    /// These are hidden in each document before it is stored or embedded.
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    pub async fn stats(&self) -> Result<Stats, StoreError> {
        if !self.exists() {
            return Ok(Stats { files: 0, chunks: 0, embedded: 0, model: None, dimension: 0 });
        }
        self.with_db(|db| {
            let State { chunks, model, probe, .. } = State::read(db)?;
            let counts = "SELECT (SELECT count(*) FROM files), (SELECT count(*) FROM vectors)";
            let (files, embedded) = db.query_row(counts, [], |row| row.try_into())?;
            Ok(Stats { files, chunks, embedded, model, dimension: probe.len() })
        })
        .await
    }

    pub(super) fn exists(&self) -> bool {
        self.file.exists()
    }

    pub(super) async fn with_db<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (db, file) = (self.db.clone(), self.file.clone());
        blocking(move || match &mut *locked(&db) {
            Some(db) => work(db),
            unopened => work(unopened.insert(FORMAT.open(&file)?)),
        })
        .await
    }
}

impl State {
    pub(super) fn read(db: &Connection) -> Result<Self, StoreError> {
        let mut select = db.prepare_cached("SELECT revision, chunks, model, probe FROM state")?;
        let (revision, chunks, model, probe): (_, _, _, Option<Vec<u8>>) =
            select.query_row([], |row| row.try_into())?;
        let probe = vectors::from_blob(&probe.unwrap_or_default()).collect();
        Ok(Self { revision, chunks, model, probe })
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}; ", counted(self.chunks, "chunk"), counted(self.files, "file"))?;
        match &self.model {
            Some(model) => {
                write!(f, "{} embedded by {model}, dimension {}.", self.embedded, self.dimension)
            }
            None => write!(f, "none embedded."),
        }
    }
}
