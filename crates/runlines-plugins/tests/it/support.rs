use std::path::{Path, PathBuf};
use std::time::Duration;

use runlines_agent::{Caller, ToolProvider};
use runlines_core::env::Env;
use runlines_core::suite::{McpServer, McpTransport};
use runlines_plugins::{PluginError, PluginInfo, Plugins, Source};
use serde_json::Value;
use tempfile::TempDir;

/// Plugins in a folder of their own.
pub(crate) struct TestAgent {
    pub(crate) dir: TempDir,
    pub(crate) plugins: Plugins,
}

impl TestAgent {
    pub(crate) fn new() -> Self {
        Self::with(&[])
    }

    pub(crate) fn with(variables: &[(&str, &str)]) -> Self {
        let own = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let dir = tempfile::tempdir().unwrap();
        let plugins = Plugins::new(dir.path(), Env::from_iter(std::env::vars().chain(own)));
        Self { dir, plugins }
    }

    /// With the Python that has the third-party packages.
    pub(crate) fn with_packages() -> Self {
        Self::with(&[("RUNLINES_PYTHON", &variable("RUNLINES_TEST_PYTHON"))])
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::write(self.dir.path().join(name), text).unwrap();
    }

    pub(crate) async fn load(&self, reference: &str) -> Result<PluginInfo, PluginError> {
        self.plugins.load(Source::Python(reference.into())).await
    }

    pub(crate) async fn python(&self, name: &str, code: &str) -> PluginInfo {
        self.write(name, code);
        self.load(name).await.unwrap()
    }

    pub(crate) async fn mcp(&self, transport: McpTransport) -> Result<PluginInfo, PluginError> {
        self.plugins.load(source("shop", transport, false)).await
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        self.plugins.call(tool, arguments, &Caller::none()).await.map_err(|error| error.0)
    }

    pub(crate) async fn tool(&self, name: &str) -> Option<runlines_agent::Tool> {
        self.plugins.tools().await.unwrap().into_iter().find(|tool| tool.spec.name == name)
    }

    pub(crate) async fn until_exists(&self, name: &str) {
        until(async || self.dir.path().join(name).exists()).await;
    }
}

pub(crate) fn source(name: &str, transport: McpTransport, prefix: bool) -> Source {
    Source::Mcp { server: McpServer { name: name.into(), transport, per_trial: false }, prefix }
}

pub(crate) fn stdio(command: &str, args: &[&str], env: &[(&str, &str)]) -> McpTransport {
    McpTransport::Stdio {
        command: command.into(),
        args: args.iter().map(|&arg| arg.into()).collect(),
        env: env.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        cwd: None,
    }
}

pub(crate) fn fixture(name: &str) -> String {
    let path: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    path.to_string_lossy().into()
}

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

/// Fails a test that would otherwise hang.
pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), work).await.unwrap()
}

pub(crate) async fn until(holds: impl AsyncFn() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

/// A zombie counts as gone.
pub(crate) fn is_running(pid: impl ToString) -> bool {
    let ps =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output();
    ps.unwrap().stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
