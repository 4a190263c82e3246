use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use runlines_core::env::Env;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::backend::Backend;
use super::job::{Finished, Job, Language};
use super::settings::{SandboxError, time_limit};
use crate::catalog::{self, failed};

const MAX_CODE_CHARS: usize = 100_000;
/// The one folder of the workspace that code sees.
const FOLDER: &str = "python_exec";
/// Beyond the code's own time, for finding the sandbox on first use.
const SEARCH_TIME: Duration = Duration::from_secs(60);

/// `python_exec` and `shell_exec`.
pub struct Exec {
    workspace: PathBuf,
    env: Env,
    backend: OnceCell<Backend>,
}

#[derive(Deserialize)]
struct Python {
    code: String,
}

#[derive(Deserialize)]
struct Shell {
    command: String,
}

impl Exec {
    /// The sandbox is looked for on first use.
    pub fn new(workspace: PathBuf, env: &Env) -> Self {
        Self { workspace, env: env.clone(), backend: OnceCell::new() }
    }

    async fn run(&self, language: Language, code: &str) -> Result<Finished, SandboxError> {
        let time_limit = time_limit(&self.env)?;
        let backend = self.backend.get_or_try_init(|| Backend::find(&self.env)).await?;
        let folder = std::path::absolute(self.workspace.join(FOLDER))?;
        if folder.is_symlink() {
            let why = format!("{FOLDER} in the workspace is a link, and must be a folder");
            return Err(SandboxError::Failed(why));
        }
        fs_err::create_dir_all(&folder)?;
        backend.run(&Job { language, code, folder: &folder, time_limit }).await
    }
}

#[async_trait]
impl ToolProvider for Exec {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        let timeout = Some(time_limit(&self.env)? + SEARCH_TIME);
        let tools = catalog::tools(&["python_exec", "shell_exec"]).into_iter();
        Ok(tools.map(|tool| Tool { timeout, ..tool }).collect())
    }

    async fn call(&self, name: &str, given: Value, _: &Caller<'_>) -> Result<String, ToolError> {
        let (language, code) = match name {
            "python_exec" => (Language::Python, catalog::arguments::<Python>(name, given)?.code),
            "shell_exec" => (Language::Shell, catalog::arguments::<Shell>(name, given)?.command),
            _ => return Err(catalog::unknown(name)),
        };
        if code.chars().count() > MAX_CODE_CHARS {
            return Err(ToolError(format!("the code is over {MAX_CODE_CHARS} characters")));
        }
        let finished = self.run(language, &code).await.map_err(failed)?;
        match (finished.printed(), finished.failure) {
            (printed, None) if printed.is_empty() => Ok("[exit code 0, nothing printed]".into()),
            (printed, None) => Ok(printed),
            (printed, Some(why)) => Err(failed(format!("{why}\n{printed}").trim_end())),
        }
    }
}
