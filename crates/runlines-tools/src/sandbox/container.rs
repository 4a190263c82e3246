//! Docker and Podman, which take the same command line.

use std::future::pending;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use runlines_core::env::Env;
use runlines_core::text::excerpt;
use tokio::process::Command;
use tokio::sync::OnceCell;

use super::job::{Finished, Job};
use super::settings::{
    self, CPUS, FILE_BYTES, MEMORY_BYTES, PROCESSES, SandboxError, TEMPORARY_BYTES, VARIABLES, WORK,
};

const IMAGE: &str = "docker.io/library/python:3.11-slim";
const ANSWER_TIME: Duration = Duration::from_secs(10);
const PULL_TIME: Duration = Duration::from_secs(900);

pub(super) struct Engine {
    pub(super) name: &'static str,
    program: PathBuf,
    env: Env,
    /// Root in its containers is the user on the host.
    rootless: bool,
    has_image: OnceCell<()>,
}

impl Engine {
    pub(super) async fn find(name: &'static str, env: &Env) -> Result<Self, String> {
        let program = settings::find(name, env)?;
        let (env, has_image) = (env.clone(), OnceCell::new());
        let engine = Self { name, program, env, rootless: false, has_image };
        let info = engine.ask(&["info"], ANSWER_TIME).await?;
        let rootless = info.lines().any(|l| matches!(l.trim(), "rootless" | "rootless: true"));
        Ok(Self { rootless, ..engine })
    }

    pub(super) async fn fetch_image(&self) -> Result<(), SandboxError> {
        if self.require_image().await.is_err() {
            self.ask(&["pull", IMAGE], PULL_TIME).await.map_err(SandboxError::Failed)?;
        }
        Ok(())
    }

    async fn require_image(&self) -> Result<(), SandboxError> {
        let inspect =
            || async { self.ask(&["image", "inspect", IMAGE], ANSWER_TIME).await.map(drop) };
        let found = self.has_image.get_or_try_init(inspect).await.copied();
        found.map_err(|why| SandboxError::Failed(format!("{why}; run `runlines sandbox init`")))
    }

    pub(super) async fn run(&self, job: &Job<'_>) -> Result<Finished, SandboxError> {
        self.require_image().await?;
        let name = format!("runlines-{:016x}", fastrand::u64(..));
        let mut command = self.command();
        command.args(["run", "--rm", "--interactive", "--name", &name]).args(self.limits(job));
        // The client adds its proxy settings to the environment. `timeout` ends the container
        // even if runlines is killed.
        command.args([IMAGE, "env", "-i"]).args(VARIABLES).args(["timeout", "--signal=KILL"]);
        command.arg((job.time_limit.as_secs() + 1).to_string()).args(job.language.interpreter());
        let mut container = Container { engine: self, name: Some(name) };
        let finished = job.run(command, |_| pending()).await?;
        if finished.failure.is_none() {
            container.name = None;
        }
        Ok(finished)
    }

    fn limits(&self, job: &Job<'_>) -> Vec<String> {
        // The value of `--mount` is a line of CSV.
        let source = job.folder.to_string_lossy().replace('"', "\"\"");
        let limits = [
            "--pull=never".into(),
            "--network=none".into(),
            "--read-only".into(),
            "--cap-drop=ALL".into(),
            "--security-opt=no-new-privileges".into(),
            "--log-driver=none".into(),
            format!("--tmpfs=/tmp:size={TEMPORARY_BYTES}"),
            format!("--memory={MEMORY_BYTES}"),
            format!("--memory-swap={MEMORY_BYTES}"),
            format!("--cpus={CPUS}"),
            format!("--pids-limit={PROCESSES}"),
            format!("--ulimit=fsize={FILE_BYTES}"),
            format!("--mount=type=bind,\"source={source}\",target={WORK}"),
            format!("--workdir={WORK}"),
        ];
        limits.into_iter().chain(as_this_user().filter(|_| !self.rootless)).collect()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.envs(self.env.iter()).stdin(Stdio::null());
        command
    }

    async fn ask(&self, words: &[&str], patience: Duration) -> Result<String, String> {
        let output = self.command().args(words).kill_on_drop(true).output();
        let why = match tokio::time::timeout(patience, output).await {
            Ok(Ok(output)) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
            }
            Ok(Ok(output)) => excerpt(&String::from_utf8_lossy(&output.stderr), 200),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {} s", patience.as_secs()),
        };
        Err(format!("`{} {}` failed: {why}", self.name, words.join(" ")))
    }
}

/// So that the files that the code writes belong to the user.
#[cfg(unix)]
fn as_this_user() -> Option<String> {
    use rustix::process::{getegid, geteuid};
    Some(format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw()))
}

#[cfg(not(unix))]
fn as_this_user() -> Option<String> {
    None
}

/// Removed when dropped: ending the client does not end its container.
struct Container<'a> {
    engine: &'a Engine,
    name: Option<String>,
}

impl Drop for Container<'_> {
    fn drop(&mut self) {
        let Some(name) = &self.name else { return };
        let mut remove = self.engine.command().into_std();
        remove.args(["rm", "--force", name]).stdout(Stdio::null()).stderr(Stdio::null());
        if let Ok(mut removal) = remove.spawn() {
            std::thread::spawn(move || removal.wait());
        }
    }
}
