use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use serde::Deserialize;
use serde_json::Value;

use crate::catalog;

/// `echo`: shows that tool calls work.
pub struct Echo;

#[derive(Deserialize)]
struct Arguments {
    text: String,
}

#[async_trait]
impl ToolProvider for Echo {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        Ok(catalog::tools(&["echo"]))
    }

    async fn call(&self, name: &str, given: Value, _: &Caller<'_>) -> Result<String, ToolError> {
        Ok(catalog::arguments::<Arguments>(name, given)?.text)
    }
}
