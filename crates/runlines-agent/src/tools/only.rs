use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::{Caller, Fatal, Tool, ToolError, ToolProvider};

/// Some of another provider's tools.
pub struct Only {
    provider: Arc<dyn ToolProvider>,
    names: Arc<[String]>,
}

impl Only {
    /// The tools of `providers` that are in `names`.
    pub fn named(
        providers: &[Arc<dyn ToolProvider>],
        names: &[String],
    ) -> Vec<Arc<dyn ToolProvider>> {
        let names: Arc<[String]> = names.into();
        let narrow = |provider| Arc::new(Self { provider, names: names.clone() }) as _;
        providers.iter().cloned().map(narrow).collect()
    }
}

#[async_trait]
impl ToolProvider for Only {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        let mut tools = self.provider.tools().await?;
        tools.retain(|tool| self.names.contains(&tool.spec.name));
        Ok(tools)
    }

    async fn call(
        &self,
        name: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        self.provider.call(name, arguments, caller).await
    }
}
