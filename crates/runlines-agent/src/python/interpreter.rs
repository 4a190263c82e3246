use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::CommandLine;
use tokio::process::Command;

/// Run before each of our scripts.
const PRELUDE: &str = include_str!("prelude.py");

/// A command that runs `script` after the prelude, with modules found in the working folder and
/// in `suite_dir`. It runs in the working folder, where the user would start the same code.
pub fn script_command(script: &str, chosen: Option<&str>, suite_dir: &Path, env: &Env) -> Command {
    let python = interpreter(chosen, suite_dir, env).to_string_lossy().into_owned();
    let line =
        CommandLine::Program(vec![python, "-c".into(), "import sys; exec(sys.argv.pop(1))".into()]);
    let mut command = crate::process::command(&line, Path::new("."), env);
    let script = script.lines().filter(|line| !line.starts_with("from prelude import"));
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
