//! Swapping the server's plugins.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use runlines_plugins::{PluginError, PluginInfo, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use super::console_state::ConsoleState;
use super::refusal::{Body, Refusal, Reply};

#[derive(Deserialize)]
pub(super) struct Target {
    #[serde(alias = "path")]
    name: String,
}

pub(super) async fn list(State(console_state): State<Arc<ConsoleState>>) -> Json<Value> {
    let plugins = console_state.harness.plugins().list();
    Json(json!({"plugins": plugins.into_iter().map(described).collect::<Value>()}))
}

pub(super) async fn load(
    State(console_state): State<Arc<ConsoleState>>,
    target: Body<Target>,
) -> Reply {
    swapped(console_state.harness.plugins().load(Source::Python(target?.0.name)).await)
}

pub(super) async fn reload(
    State(console_state): State<Arc<ConsoleState>>,
    target: Body<Target>,
) -> Reply {
    swapped(console_state.harness.plugins().reload(&target?.0.name).await)
}

pub(super) async fn unload(
    State(console_state): State<Arc<ConsoleState>>,
    Path(name): Path<String>,
) -> Reply {
    console_state.harness.plugins().unload(&name).await.map_err(Refusal::new)?;
    Ok(Json(json!({"ok": true, "name": name})))
}

pub(super) fn named(name: &str) -> Path<String> {
    Path(name.into())
}

fn swapped(outcome: Result<PluginInfo, PluginError>) -> Reply {
    let mut reply = described(outcome.map_err(Refusal::new)?);
    reply["ok"] = true.into();
    Ok(Json(reply))
}

fn described(plugin: PluginInfo) -> Value {
    let warnings: Vec<_> = plugin.problems().collect();
    let PluginInfo { name, source, tools, hooks, reload_error, .. } = plugin;
    json!({
        "name": name,
        // What PyHarness called core plugins cannot be swapped, and are not listed.
        "core": false,
        "source_path": source,
        "tools": tools,
        "hooks": hooks,
        "warnings": warnings,
        "reload_error": reload_error,
    })
}
