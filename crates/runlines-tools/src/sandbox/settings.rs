use std::path::PathBuf;
use std::time::Duration;

use runlines_core::env::Env;

pub(super) const MEMORY_BYTES: u64 = 256 << 20;
pub(super) const TEMPORARY_BYTES: u64 = 64 << 20;
pub(super) const FILE_BYTES: u64 = 256 << 20;
pub(super) const PROCESSES: u32 = 64;
pub(super) const CPUS: f64 = 0.5;
const DEFAULT_SECONDS: u64 = 30;

/// The working folder, as sandboxed code sees it.
pub(super) const WORK: &str = "/work";
/// All that sandboxed code finds in its environment.
pub(super) const VARIABLES: [&str; 3] =
    ["PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "LANG=C.UTF-8"];

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("{variable} is `{value}`; expected {expected}")]
    Setting { variable: &'static str, value: String, expected: &'static str },
    #[error(
        "no sandbox works here, so no code is run ({0}); install Docker, Podman or bubblewrap, \
         or set RUNLINES_SANDBOX=host to run code unprotected"
    )]
    Unavailable(String),
    #[error("the sandbox failed: {0}")]
    Failed(String),
    #[error("the sandbox failed: {0}")]
    Io(#[from] std::io::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Docker,
    Podman,
    Bubblewrap,
    Host,
}

/// The back ends to try, in order.
pub(super) fn kinds(env: &Env) -> Result<&'static [Kind], SandboxError> {
    let mut set = ["RUNLINES_SANDBOX", "PYHARNESS_SANDBOX"].into_iter();
    let (variable, value) = set.find_map(|v| Some((v, env.get(v)?))).unwrap_or(("", "auto"));
    match value.trim().to_lowercase().as_str() {
        "auto" => Ok(&[Kind::Docker, Kind::Podman, Kind::Bubblewrap]),
        "docker" => Ok(&[Kind::Docker]),
        "podman" => Ok(&[Kind::Podman]),
        "bubblewrap" => Ok(&[Kind::Bubblewrap]),
        "host" | "subprocess" => Ok(&[Kind::Host]),
        _ => {
            let expected = "auto, docker, podman, bubblewrap or host";
            Err(SandboxError::Setting { variable, value: value.into(), expected })
        }
    }
}

pub(super) fn time_limit(env: &Env) -> Result<Duration, SandboxError> {
    let variable = "RUNLINES_SANDBOX_TIMEOUT";
    let Some(value) = env.get(variable) else { return Ok(Duration::from_secs(DEFAULT_SECONDS)) };
    let seconds = value.trim().parse().ok().filter(|seconds| (1..=86_400).contains(seconds));
    let expected = "whole seconds, from 1 to 86400";
    seconds.map(Duration::from_secs).ok_or_else(|| SandboxError::Setting {
        variable,
        value: value.into(),
        expected,
    })
}

/// The program on the user's `PATH`, or why there is none.
pub(super) fn find(program: &str, env: &Env) -> Result<PathBuf, String> {
    let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::split_paths(env.get("PATH").or(env.get("Path")).unwrap_or_default());
    let mut places = folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(&file));
    places.find(|place| place.is_file()).ok_or_else(|| format!("{program} is not installed"))
}
