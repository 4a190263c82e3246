use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runlines_agent::python::worker_command;
use runlines_core::env::Env;
use serde::Deserialize;
use serde_json::json;

use crate::host::Stamp;
use crate::mcp::Peer;
use crate::rpc::{Link, Request, RpcError};

/// Each after those that it imports.
const MODULES: [(&str, &str); 6] = [
    ("plugin_compat", include_str!("plugin_compat.py")),
    ("plugin_schema", include_str!("plugin_schema.py")),
    ("plugin_tools", include_str!("plugin_tools.py")),
    ("plugin_hooks", include_str!("plugin_hooks.py")),
    ("plugin_load", include_str!("plugin_load.py")),
    ("plugin_worker", include_str!("plugin_worker.py")),
];

/// What a plugin says of itself once it has loaded.
#[derive(Default, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) name: String,
    pub(crate) hooks: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// Its source files, as they were when it read them.
    pub(crate) files: BTreeMap<PathBuf, Stamp>,
}

pub(crate) async fn start(
    reference: &str,
    dir: &Path,
    env: &Env,
) -> Result<(Peer, Manifest), RpcError> {
    let (command, modules) = worker_command(reference, &MODULES, None, dir, env)
        .map_err(|error| RpcError::Other(error.to_string()))?;
    let link = Link::stdio(command)?;
    let params = json!({"modules": modules, "reference": reference, "dir": dir.to_string_lossy()});
    let manifest = link.request(Request::new("plugin/load", params)).await?;
    Ok((Peer::plain(link), serde_json::from_value(manifest)?))
}
