use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_core::env::Env;
use runlines_core::locked;

use super::{Source, Stamp};
use crate::mcp::{self, Peer, RemoteTool};
use crate::python::{self, Manifest};
use crate::rpc::RpcError;

/// Long enough for `npx` or `uvx` to fetch a server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);

/// One process or connection of a plugin. It closes once the last call has let go of it.
pub(super) struct Session {
    pub(super) peer: Peer,
    pub(super) manifest: Manifest,
    tools: Mutex<Arc<[RemoteTool]>>,
}

impl Session {
    pub(super) async fn start(source: &Source, dir: &Path, env: &Env) -> Result<Self, RpcError> {
        within(START_TIMEOUT, async {
            let (peer, manifest) = match source {
                Source::Python(reference) => python::start(reference, dir, env).await?,
                Source::Mcp { server, .. } => {
                    let scripts = mcp::script_files(&server.transport, dir, env).into_iter();
                    let files = scripts.filter_map(|path| Stamp::of(&path).map(|at| (path, at)));
                    let (name, files) = (server.name.clone(), files.collect());
                    let manifest = Manifest { name, files, ..Manifest::default() };
                    (mcp::connect(&server.transport, dir, env).await?, manifest)
                }
            };
            let tools = Mutex::new(peer.list_tools().await?.into());
            Ok(Self { peer, manifest, tools })
        })
        .await
    }

    pub(super) fn tools(&self) -> Arc<[RemoteTool]> {
        Arc::clone(&locked(&self.tools))
    }

    /// Lists the tools again, if the server has said that they changed.
    pub(super) async fn refresh(&self) -> Result<(), RpcError> {
        if self.peer.link.take_tools_changed() {
            let tools = within(LIST_TIMEOUT, self.peer.list_tools()).await?;
            *locked(&self.tools) = tools.into();
        }
        Ok(())
    }

    pub(super) fn has_hook(&self, hook: &str) -> bool {
        self.manifest.hooks.iter().any(|name| name == hook)
    }
}

pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, RpcError>>,
) -> Result<T, RpcError> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(RpcError::Silent(limit)))
}
