use std::io;
use std::path::Component;
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use serde::Deserialize;
use serde_json::Value;

use super::ingest::Source;
use super::{IngestOptions, Knowledge, Query};
use crate::catalog::{self, failed};
use crate::folder::{ConfinedFolder, inside};

const INGEST_TIME: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
struct Ingest {
    path: String,
    #[serde(default)]
    patterns: Vec<String>,
    chunk_size: Option<usize>,
    chunk_overlap: Option<usize>,
}

/// `knowledge_search` has no weights: it searches by meaning alone.
#[derive(Deserialize)]
struct Search {
    query: String,
    top_k: usize,
    source_filter: Option<String>,
    fts_weight: Option<f32>,
    vector_weight: Option<f32>,
}

#[async_trait]
impl ToolProvider for Knowledge {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        let ingest = catalog::tools(&["ingest_directory"]).into_iter();
        let ingest = ingest.map(|tool| Tool { timeout: Some(INGEST_TIME), ..tool });
        let others = catalog::tools(&["knowledge_search", "hybrid_search", "knowledge_stats"]);
        Ok(ingest.chain(others).collect())
    }

    async fn call(
        &self,
        name: &str,
        given: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        let done = match name {
            "ingest_directory" => {
                let asked: Ingest = catalog::arguments(name, given)?;
                let cannot = |why| ToolError(format!("cannot ingest `{}`: {why}", asked.path));
                let source = self.in_workspace(&asked.path).map_err(cannot)?;
                self.ingest_source(source, asked.into(), caller)
                    .await
                    .map(|report| report.to_string())
            }
            "knowledge_search" | "hybrid_search" => {
                let asked: Search = catalog::arguments(name, given)?;
                self.search_for(&asked.into(), caller).await.map(|found| found.to_string())
            }
            "knowledge_stats" => self.stats().await.map(|stats| stats.to_string()),
            _ => return Err(catalog::unknown(name)),
        };
        done.map_err(failed)
    }
}

impl Knowledge {
    fn in_workspace(&self, path: &str) -> io::Result<Source> {
        let (path, workspace) = (inside(path)?, ConfinedFolder::create(&self.workspace)?.0);
        let real = workspace.canonicalize(path)?;
        let name = real.components().filter(|part| *part != Component::CurDir).collect();
        Ok(Source { folder: ConfinedFolder(workspace.open_dir(path)?), name })
    }
}

impl From<Ingest> for IngestOptions {
    fn from(asked: Ingest) -> Self {
        let usual = Self::default();
        let chunk_size = asked.chunk_size.unwrap_or(usual.chunk_size);
        Self {
            patterns: if asked.patterns.is_empty() { usual.patterns } else { asked.patterns },
            chunk_size,
            chunk_overlap: asked.chunk_overlap.unwrap_or(usual.chunk_overlap.min(chunk_size / 5)),
        }
    }
}

impl From<Search> for Query {
    fn from(asked: Search) -> Self {
        Self {
            text: asked.query,
            top_k: asked.top_k,
            source: asked.source_filter.filter(|source| !source.is_empty()),
            fts_weight: asked.fts_weight.unwrap_or(0.0),
            vector_weight: asked.vector_weight.unwrap_or(1.0),
        }
    }
}
