use std::io;
use std::path::Path;

use runlines_core::env::Env;
use runlines_core::suite::CommandLine;
use tokio::process::{Child, Command};

/// A command that runs in `dir` and sees `env`.
pub fn command(line: &CommandLine, dir: &Path, env: &Env) -> Command {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let words = match line {
        CommandLine::Shell(line) => vec![shell, flag, line],
        CommandLine::Program(words) => words.iter().map(String::as_str).collect(),
    };
    let mut command = Command::new(words.first().copied().unwrap_or_default());
    command.args(words.iter().skip(1)).current_dir(dir).envs(env.iter());
    command
}

/// Ends the processes started in it, and all that they started, when it is dropped or runlines
/// dies. A Ctrl-C at the terminal does not reach them, so a call in flight can finish.
pub struct Group {
    #[cfg(unix)]
    watchdog: Child,
}

#[cfg(unix)]
impl Group {
    pub fn new() -> io::Result<Self> {
        use std::process::Stdio;
        // Its input closes however runlines ends, SIGKILL included.
        let watchdog = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM; read _; kill -KILL 0"])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { watchdog })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id()).kill_on_drop(true).spawn()
    }

    pub(super) fn ask_to_stop(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(group) = rustix::process::Pid::from_raw(self.id()) {
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }

    fn id(&self) -> i32 {
        self.watchdog.id().map_or(0, u32::cast_signed)
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        self.signal(rustix::process::Signal::KILL);
    }
}

#[cfg(not(unix))]
impl Group {
    pub fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.kill_on_drop(true).spawn()
    }

    pub(super) fn ask_to_stop(&self) {}
}
