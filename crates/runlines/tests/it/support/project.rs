use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A user's folder, in which the binary runs with no variable but `PATH` and those given.
pub(crate) struct Project {
    dir: TempDir,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), env: Vec::new() }
    }

    /// With `suite` as its runlines.yaml.
    pub(crate) fn with_suite(suite: &str) -> Self {
        Self::new().with_file("runlines.yaml", suite)
    }

    /// With the demo's agent in `dir`, a suite of five cases of which one shows its bug, and a run of it.
    pub(crate) fn with_failing_demo_run(dir: &str) -> Self {
        let program = Value::from(env!("CARGO_BIN_EXE_runlines")).to_string();
        let suite = include_str!("../../fixtures/failing_demo.yaml").replace("PROGRAM", &program);
        let project = Self::new()
            .with_file(&format!("{dir}/runlines.yaml"), suite)
            .with_file(&format!("{dir}/policy.yaml"), "verify_each_order: false\n");
        project.run(&format!("run {dir}")).exits(1);
        project
    }

    pub(crate) fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub(crate) fn with_env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn read_json(&self, name: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The newest folder under `runs`.
    pub(crate) fn last_run(&self) -> Option<PathBuf> {
        runlines_engine::run::runs_in(&self.path("runs")).into_iter().next()
    }

    pub(crate) fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runlines"));
        command.args(arguments).current_dir(self.dir.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the binary with the words of `line` as its arguments.
    pub(crate) fn run(&self, line: &str) -> Ran {
        self.command(line.split_whitespace()).output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stderr:\n{}\nstdout:\n{}", self.stderr, self.stdout);
        self
    }

    /// Asserts that stderr contains `text`.
    #[track_caller]
    pub(crate) fn tells(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in stderr:\n{}", self.stderr);
        self
    }

    /// Asserts that stdout contains `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in stdout:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The run's folder, which is all that stdout contains.
    #[track_caller]
    pub(crate) fn run_dir(&self) -> PathBuf {
        let dir = PathBuf::from(self.stdout.trim_end());
        assert!(dir.join("run.db").is_file(), "{self:#?}");
        dir
    }
}
