use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use runlines_core::text::excerpt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::ChatStore;
use crate::catalog::{self, blocking, failed};
use crate::store::words;

pub(super) const NAME: &str = "memory_search";
const MAX_CONTENT_CHARS: usize = 2000;

/// `memory_search`, over one chat.
pub struct MemorySearch {
    store: ChatStore,
    chat_id: String,
}

#[derive(Deserialize)]
struct Arguments {
    query: String,
    limit: usize,
}

impl MemorySearch {
    pub fn new(store: ChatStore, chat_id: impl Into<String>) -> Self {
        Self { store, chat_id: chat_id.into() }
    }
}

#[async_trait]
impl ToolProvider for MemorySearch {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        Ok(catalog::tools(&[NAME]))
    }

    async fn call(&self, name: &str, given: Value, _: &Caller<'_>) -> Result<String, ToolError> {
        let Arguments { query, limit } = catalog::arguments(name, given)?;
        let (store, chat) = (self.store.clone(), self.chat_id.clone());
        // A model asks in its own words, so any of them may match.
        let any_word = words::loose_terms(&query).join(" OR ");
        let hits = blocking(move || store.matching(&any_word, Some(&chat), limit).map_err(failed));
        let results = hits.await?.into_iter().map(|hit| {
            let content = excerpt(&hit.content, MAX_CONTENT_CHARS);
            json!({"role": hit.role, "content": content, "snippet": hit.snippet, "rank": hit.rank})
        });
        let results: Vec<Value> = results.collect();
        Ok(json!({"query": query, "count": results.len(), "results": results}).to_string())
    }
}
