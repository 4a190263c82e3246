use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use runlines_core::env::Env;
use runlines_llm::Endpoints;
use serde::Deserialize;
use serde_json::Value;

use super::address::{ALLOW_VARIABLE, Rules};
use super::fetch::fetch;
use super::search::search;
use crate::catalog;

/// For a whole call, redirects included.
const TIME_LIMIT: Duration = Duration::from_secs(15);

/// `web_fetch` and `web_search`.
pub struct Web {
    env: Env,
    endpoints: Endpoints,
    /// A bad allow-list is for the user to mend, so it ends the turn.
    rules: Result<Rules, String>,
}

#[derive(Deserialize)]
struct Fetch {
    url: String,
}

#[derive(Deserialize)]
struct Search {
    query: String,
}

impl Web {
    pub fn new(env: &Env) -> Self {
        let rules = Rules::new(env.get(ALLOW_VARIABLE).unwrap_or_default());
        Self { env: env.clone(), endpoints: Endpoints::new(env.clone()), rules }
    }

    fn rules(&self) -> Result<&Rules, ToolError> {
        self.rules.as_ref().map_err(catalog::failed)
    }
}

#[async_trait]
impl ToolProvider for Web {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        self.rules()?;
        Ok(catalog::tools(&["web_fetch", "web_search"]))
    }

    async fn call(&self, name: &str, given: Value, _: &Caller<'_>) -> Result<String, ToolError> {
        match name {
            "web_fetch" => {
                let Fetch { url } = catalog::arguments(name, given)?;
                in_time("fetch the page", fetch(&url, self.rules()?)).await
            }
            "web_search" => {
                let Search { query } = catalog::arguments(name, given)?;
                in_time("search the web", search(&query, self.endpoints.http(), &self.env)).await
            }
            _ => Err(catalog::unknown(name)),
        }
    }
}

async fn in_time(
    what: &str,
    work: impl Future<Output = Result<String, String>>,
) -> Result<String, ToolError> {
    let late = |_| Err(format!("no answer in {} s", TIME_LIMIT.as_secs()));
    let done = tokio::time::timeout(TIME_LIMIT, work).await.unwrap_or_else(late);
    done.map_err(|why| ToolError(format!("cannot {what}: {why}")))
}
