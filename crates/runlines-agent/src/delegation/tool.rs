use std::sync::LazyLock;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{MOST_AT_ONCE, Subagent};
use crate::{Caller, Fatal, Tool, ToolError, ToolProvider, prompts, read_arguments};

static TOOL: LazyLock<Tool> =
    LazyLock::new(|| prompts::tool(include_str!("../../prompts/spawn_subagents.json"), false));

/// Offers `spawn_subagents`.
pub struct Subagents;

#[derive(Deserialize)]
struct Arguments {
    subagents: Vec<Subagent>,
}

#[async_trait]
impl ToolProvider for Subagents {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        Ok(vec![TOOL.clone()])
    }

    async fn call(
        &self,
        _: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        let parent = caller.parent()?;
        let Arguments { subagents } = read_arguments(arguments)?;
        if subagents.is_empty() {
            return Err(ToolError("`subagents` is empty".into()));
        }
        let places = &Semaphore::new(MOST_AT_ONCE);
        let runs = subagents.iter().enumerate().map(|(index, subagent)| async move {
            let _place = places.acquire().await.ok()?;
            let report = subagent.run(parent, &(index + 1).to_string()).await;
            Some(report.inspect_err(|_| places.close()))
        });
        // After a fatal error no other starts, but those under way keep the calls they paid for.
        let reports: Result<Vec<_>, _> = join_all(runs).await.into_iter().flatten().collect();
        let reports = reports.map_err(|fatal| parent.fail(fatal))?;
        Ok(json!({"count": reports.len(), "results": reports}).to_string())
    }
}
