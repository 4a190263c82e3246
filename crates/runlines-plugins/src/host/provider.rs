use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use serde_json::Value;

use super::{Notice, Plugins};

#[async_trait]
impl ToolProvider for Plugins {
    /// A plugin that is down keeps its tools on offer: the next call starts it again.
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        let mut tools = Vec::new();
        for plugin in self.loaded() {
            if let Err(error) = plugin.session().refresh().await {
                let error = plugin.failure("listing the tools", &error);
                self.announce(Notice::Failed { name: plugin.name.clone(), error });
            }
            tools.extend(plugin.tools());
        }
        Ok(tools)
    }

    async fn call(
        &self,
        name: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        let found = self.loaded().into_iter().find_map(|plugin| Some((plugin.tool(name)?, plugin)));
        let (tool, plugin) =
            found.ok_or_else(|| ToolError(format!("there is no tool named {name:?}")))?;
        plugin.call(&tool, &arguments, &|message| caller.progress(message)).await
    }
}
