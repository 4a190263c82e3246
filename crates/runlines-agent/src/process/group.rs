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
    /// A variable that the processes inherit. On Linux it shows those that left the process group.
    #[cfg(unix)]
    mark: String,
}

/// Ends the processes with the variable `$1`, then its own group, once its input closes.
#[cfg(unix)]
const WATCHDOG: &str = r#"trap '' TERM; read _
for round in 1 2 3 4 5 6 7 8; do
  found=$(grep -ls "$1" /proc/[0-9]*/environ); [ "$found" ] || break
  for file in $found; do pid=${file#/proc/}; kill -KILL "${pid%/environ}"; done
done
kill -KILL 0"#;

/// A process may start another while it is being found.
#[cfg(unix)]
const MOST_ROUNDS: usize = 8;

#[cfg(unix)]
impl Group {
    pub fn new() -> io::Result<Self> {
        use std::process::Stdio;
        let mark = format!("RUNLINES_GROUP_{}_{:016X}", std::process::id(), fastrand::u64(..));
        // Its input closes however runlines ends, SIGKILL included.
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "runlines-watchdog", &mark])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { watchdog, mark })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id()).env(&self.mark, "1").kill_on_drop(true).spawn()
    }

    pub(super) fn ask_to_stop(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(group) = rustix::process::Pid::from_raw(self.id()) {
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }

    fn marked_processes(&self) -> Vec<rustix::process::Pid> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let marked = entries.filter_map(|entry| {
            let pid = rustix::process::Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let variables = std::fs::read(entry.path().join("environ")).ok()?;
            let mut variables = variables.split(|byte| *byte == 0);
            variables.any(|variable| variable.starts_with(self.mark.as_bytes())).then_some(pid)
        });
        marked.collect()
    }

    fn id(&self) -> i32 {
        self.watchdog.id().map_or(0, u32::cast_signed)
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Signal, kill_process};
        // The watchdog would do the same, but the next trial may need a port that these use.
        self.signal(Signal::KILL);
        let mut ended = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let mut found = self.marked_processes();
            found.retain(|pid| !ended.contains(pid) && kill_process(*pid, Signal::KILL).is_ok());
            if found.is_empty() {
                break;
            }
            ended.append(&mut found);
        }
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
