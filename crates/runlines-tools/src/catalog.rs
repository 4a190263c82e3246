//! What each built-in tool tells a model about itself, and the reading of its arguments.

use std::sync::LazyLock;

use runlines_agent::{Tool, ToolError};
use runlines_core::ToolSpec;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Deserialize)]
struct Entry {
    #[serde(flatten)]
    spec: ToolSpec,
    read_only: bool,
}

static CATALOG: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("catalog.json")).expect("the built-in catalog is valid")
});

pub(crate) fn tools(names: &[&str]) -> Vec<Tool> {
    let named = CATALOG.iter().filter(|entry| names.contains(&entry.spec.name.as_str()));
    named.map(|e| Tool { spec: e.spec.clone(), read_only: e.read_only, timeout: None }).collect()
}

/// Fills in the schema's defaults, and takes `"5"` for 5 and `"a,b"` for a list, as small models
/// write them.
pub(crate) fn arguments<T: DeserializeOwned>(tool: &str, given: Value) -> Result<T, ToolError> {
    let entry =
        CATALOG.iter().find(|entry| entry.spec.name == tool).ok_or_else(|| unknown(tool))?;
    let bad = |why: String| ToolError(format!("bad arguments for {tool}: {why}"));
    let Value::Object(mut given) = given else { return Err(bad("expected an object".into())) };
    given.retain(|_, value| !value.is_null());
    for (key, schema) in entry.spec.parameters["properties"].as_object().into_iter().flatten() {
        let Some(value) = given.remove(key).or_else(|| schema.get("default").cloned()) else {
            continue;
        };
        let value = match (schema["type"].as_str(), value.as_str()) {
            (Some("integer" | "number"), Some(text)) => text.trim().parse().unwrap_or(value),
            (Some("array"), Some(text)) => text.split(',').map(str::trim).collect(),
            _ => value,
        };
        given.insert(key.clone(), value);
    }
    serde_json::from_value(given.into()).map_err(|error| bad(error.to_string()))
}

pub(crate) fn unknown(tool: &str) -> ToolError {
    ToolError(format!("there is no tool `{tool}`"))
}

pub(crate) fn failed(error: impl std::fmt::Display) -> ToolError {
    ToolError(error.to_string())
}

/// Runs file and database work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
