use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use runlines_agent::{Tool, ToolError};
use runlines_core::env::Env;
use runlines_core::locked;
use serde_json::Value;

use super::session::Session;
use super::{PluginError, PluginInfo, Source};
use crate::mcp::RemoteTool;
use crate::rpc::RpcError;

/// One version of a plugin, started again whenever its process or connection is lost.
pub(super) struct Plugin {
    pub(super) name: String,
    pub(super) source: Source,
    /// Its hooks that watch events have failed, and are called no more.
    pub(super) deaf: AtomicBool,
    pub(super) reload_error: Mutex<Option<String>>,
    dir: PathBuf,
    env: Env,
    session: Mutex<Arc<Session>>,
    restarting: tokio::sync::Mutex<()>,
    closed: AtomicBool,
}

impl Plugin {
    pub(super) async fn start(source: Source, dir: &Path, env: &Env) -> Result<Self, PluginError> {
        let session = Session::start(&source, dir, env).await.map_err(|error| {
            let reason = source.secrets(env).hide(&error.to_string()).into_owned();
            PluginError::Load { name: source.label().to_owned(), reason }
        })?;
        Ok(Self {
            name: session.manifest.name.clone(),
            source,
            deaf: false.into(),
            reload_error: None.into(),
            dir: dir.to_owned(),
            env: env.clone(),
            session: Mutex::new(Arc::new(session)),
            restarting: tokio::sync::Mutex::default(),
            closed: false.into(),
        })
    }

    /// The last session, alive or not.
    pub(super) fn session(&self) -> Arc<Session> {
        Arc::clone(&locked(&self.session))
    }

    pub(super) async fn live_session(&self) -> Result<Arc<Session>, RpcError> {
        let _alone = self.restarting.lock().await;
        if self.session().peer.link.is_stale() && !self.closed.load(Ordering::Relaxed) {
            let started = Session::start(&self.source, &self.dir, &self.env).await;
            let failed = |error| RpcError::Other(format!("it cannot be started again: {error}"));
            *locked(&self.session) = Arc::new(started.map_err(failed)?);
        }
        Ok(self.session())
    }

    pub(super) fn tool_names(&self) -> Vec<String> {
        self.session().tools().iter().map(|tool| self.offered_name(tool)).collect()
    }

    pub(super) fn tools(&self) -> Vec<Tool> {
        let offer = |remote: &RemoteTool| {
            let mut tool = remote.0.clone();
            tool.spec.name = self.offered_name(remote);
            tool
        };
        self.session().tools().iter().map(offer).collect()
    }

    /// The tool that the model knows as `offered`.
    pub(super) fn tool(&self, offered: &str) -> Option<RemoteTool> {
        self.session().tools().iter().find(|tool| self.offered_name(tool) == offered).cloned()
    }

    pub(super) async fn call(
        &self,
        tool: &RemoteTool,
        arguments: &Value,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<String, ToolError> {
        let attempt =
            || async { self.live_session().await?.peer.call_tool(tool, arguments, progress).await };
        // Only a call that is known not to have run is sent twice.
        let outcome = match attempt().await {
            Err(RpcError::Expired) => attempt().await,
            outcome => outcome,
        };
        match outcome {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(ToolError(message))) | Err(RpcError::Answered { message, .. }) => {
                Err(ToolError(self.without_secrets(&message)))
            }
            Err(error) => Err(ToolError(self.failure("the call", &error))),
        }
    }

    pub(super) fn failure(&self, what: &str, error: &RpcError) -> String {
        self.without_secrets(&format!("{what} failed in the plugin {}: {error}", self.name))
    }

    pub(super) fn info(&self) -> PluginInfo {
        let session = self.session();
        let mut warnings = session.manifest.warnings.clone();
        if self.deaf.load(Ordering::Relaxed) {
            warnings.push("its hooks that watch events hung, and are off until a reload".into());
        }
        PluginInfo {
            name: self.name.clone(),
            source: self.source.to_string(),
            protocol: session.peer.version.clone(),
            tools: self.tool_names(),
            hooks: session.manifest.hooks.clone(),
            warnings,
            reload_error: locked(&self.reload_error).clone(),
        }
    }

    pub(super) async fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        self.session().peer.link.close().await;
    }

    fn offered_name(&self, RemoteTool(tool): &RemoteTool) -> String {
        match self.source {
            Source::Mcp { prefix: true, .. } => format!("mcp_{}_{}", self.name, tool.spec.name),
            _ => tool.spec.name.clone(),
        }
    }

    fn without_secrets(&self, text: &str) -> String {
        self.source.secrets(&self.env).hide(text).into_owned()
    }
}
