use async_trait::async_trait;
use runlines_core::suite::MockTool;
use serde_json::Value;

use crate::{Caller, Fatal, Tool, ToolError, ToolProvider};

/// Tools that answer from a suite's table of replies.
pub struct MockTools(pub Vec<MockTool>);

#[async_trait]
impl ToolProvider for MockTools {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        Ok(self
            .0
            .iter()
            .map(|tool| Tool { spec: tool.spec.clone(), read_only: true, timeout: None })
            .collect())
    }

    async fn call(
        &self,
        name: &str,
        arguments: Value,
        _: &Caller<'_>,
    ) -> Result<String, ToolError> {
        let named = self.0.iter().filter(|tool| tool.spec.name == name);
        let canned = named
            .flat_map(|tool| &tool.replies)
            .find(|canned| canned.when.iter().all(|(key, value)| arguments.get(key) == Some(value)))
            .ok_or_else(|| ToolError(format!("{name} has no reply for these arguments")))?;
        let text = runlines_core::text::text_of(&canned.reply);
        if canned.is_error { Err(ToolError(text)) } else { Ok(text) }
    }
}
