use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::CommandLine;
use tokio::process::Command;

use super::hosted::{is_hosted, relay_command};
use crate::process::ProcessError;

/// What every worker's modules may import.
const PRELUDE: &str = include_str!("prelude.py");
const BOOT: &str = include_str!("boot.py");

/// Modules by name, each after those that it imports. The last is the worker.
pub type Modules = Vec<(&'static str, &'static str)>;

/// A worker for the object that `reference` names, and what its first request must contain as
/// `params.modules`.
pub fn worker_command(
    reference: &str,
    modules: &[(&'static str, &'static str)],
    chosen: Option<&str>,
    suite_dir: &Path,
    env: &Env,
) -> Result<(Command, Modules), ProcessError> {
    Ok(match is_hosted(reference) {
        true => (relay_command(reference, env)?, [&[("prelude", PRELUDE)], modules].concat()),
        false => (boot_command(chosen, suite_dir, env), modules.to_vec()),
    })
}

/// Modules are found in the working folder and in `suite_dir`. It runs in the working folder,
/// where the user would start the same code.
fn boot_command(chosen: Option<&str>, suite_dir: &Path, env: &Env) -> Command {
    let python = interpreter(chosen, suite_dir, env).to_string_lossy().into_owned();
    let line =
        CommandLine::Program(vec![python, "-c".into(), "import sys; exec(sys.argv.pop(1))".into()]);
    let mut command = crate::process::command(&line, Path::new("."), env);
    let script = BOOT.lines().filter(|line| !line.starts_with("from prelude import"));
    command.arg(format!("{PRELUDE}\n{}", script.collect::<Vec<_>>().join("\n"))).arg(suite_dir);
    command
}

/// The chosen one, else the active environment's, else a `.venv` beside the suite, else the path's.
fn interpreter(chosen: Option<&str>, suite_dir: &Path, env: &Env) -> PathBuf {
    let (in_environment, on_path) =
        if cfg!(windows) { ("Scripts/python.exe", "python") } else { ("bin/python", "python3") };
    match chosen.or(env.get("RUNLINES_PYTHON")) {
        Some(path) if Path::new(path).components().count() > 1 => suite_dir.join(path),
        Some(name) => name.into(),
        None => (env.get("VIRTUAL_ENV").map(PathBuf::from).into_iter())
            .chain([suite_dir.join(".venv"), ".venv".into()])
            .map(|environment| environment.join(in_environment))
            .find(|python| python.is_file())
            .unwrap_or_else(|| on_path.into()),
    }
}
