use std::future::pending;
use std::time::Duration;

use runlines_core::env::Env;
use runlines_core::text::excerpt;
use tokio::process::Command;

#[cfg(target_os = "linux")]
use super::bubblewrap::Bubblewrap;
use super::container::Engine;
use super::job::{Finished, Job, Language};
use super::settings::{self, Kind, SandboxError};

const PROBE_TIME: Duration = Duration::from_secs(30);

pub(super) enum Backend {
    Container(Engine),
    #[cfg(target_os = "linux")]
    Bubblewrap(Bubblewrap),
    Host(Env),
}

/// Finds the sandbox, fetches its image if it needs one, and runs Python in it. Names what it found.
pub async fn check(env: &Env) -> Result<String, SandboxError> {
    settings::time_limit(env)?;
    let backend = Backend::find(env).await?;
    if let Backend::Container(engine) = &backend {
        engine.fetch_image().await?;
    }
    let code = "import platform; print(platform.python_version())";
    let version = backend.probe(Language::Python, code).await.map_err(SandboxError::Failed)?;
    Ok(format!("{}, Python {}", backend.name(), version.trim()))
}

impl Backend {
    /// The first one that the settings allow and that works.
    pub(super) async fn find(env: &Env) -> Result<Self, SandboxError> {
        let mut reasons = Vec::new();
        for kind in settings::kinds(env)? {
            let found = match kind {
                Kind::Docker => Engine::find("docker", env).await.map(Self::Container),
                Kind::Podman => Engine::find("podman", env).await.map(Self::Container),
                Kind::Bubblewrap => Self::bubblewrap(env).await,
                Kind::Host => Ok(Self::Host(env.clone())),
            };
            match found {
                Ok(backend) => return Ok(backend),
                Err(reason) => reasons.push(reason),
            }
        }
        Err(SandboxError::Unavailable(reasons.join("; ")))
    }

    #[cfg(target_os = "linux")]
    async fn bubblewrap(env: &Env) -> Result<Self, String> {
        let backend = Self::Bubblewrap(Bubblewrap(settings::find("bwrap", env)?));
        let started = backend.probe(Language::Shell, "true").await;
        started.map(|_| backend).map_err(|why| format!("bwrap cannot start a sandbox: {why}"))
    }

    #[cfg(not(target_os = "linux"))]
    async fn bubblewrap(_: &Env) -> Result<Self, String> {
        Err("bubblewrap needs Linux".into())
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Container(engine) => engine.name,
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Host(_) => "the host, with no sandbox",
        }
    }

    pub(super) async fn run(&self, job: &Job<'_>) -> Result<Finished, SandboxError> {
        match self {
            Self::Container(engine) => engine.run(job).await,
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(bubblewrap) => Ok(bubblewrap.run(job).await?),
            Self::Host(env) => Ok(job.run(on_host(job, env)?, |_| pending()).await?),
        }
    }

    async fn probe(&self, language: Language, code: &str) -> Result<String, String> {
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let job = Job { language, code, folder: folder.path(), time_limit: PROBE_TIME };
        let finished = self.run(&job).await.map_err(|error| error.to_string())?;
        match finished.failure {
            None => Ok(finished.stdout),
            Some(failure) => Err(format!("{failure}: {}", excerpt(&finished.stderr, 300))),
        }
    }
}

/// Even here the code is handed no API key.
fn on_host(job: &Job<'_>, env: &Env) -> Result<Command, SandboxError> {
    const KEPT: [&str; 6] = ["PATH", "HOME", "LANG", "TMPDIR", "TEMP", "SYSTEMROOT"];
    let [program, arguments @ ..] = job.language.interpreter();
    let program = if cfg!(windows) { program.trim_end_matches('3') } else { program };
    let mut command = Command::new(settings::find(program, env).map_err(SandboxError::Failed)?);
    let kept = env.iter().filter(|(name, _)| KEPT.contains(&name.to_uppercase().as_str()));
    command.args(arguments).current_dir(job.folder).env_clear().envs(kept).env("PYTHONUTF8", "1");
    Ok(command)
}
