use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use runlines_agent::process::Group;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// For each of stdout and stderr.
const OUTPUT_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub(super) enum Language {
    Python,
    Shell,
}

impl Language {
    /// Each reads the whole of its code from stdin, which has no size limit and leaves no file.
    pub(super) fn interpreter(self) -> [&'static str; 3] {
        match self {
            Self::Python => ["python3", "-u", "-"],
            Self::Shell => ["sh", "-c", "eval \"$(cat)\""],
        }
    }
}

pub(super) struct Job<'a> {
    pub(super) language: Language,
    pub(super) code: &'a str,
    /// An absolute path on the host.
    pub(super) folder: &'a Path,
    pub(super) time_limit: Duration,
}

pub(super) struct Finished {
    pub(super) stdout: String,
    pub(super) stderr: String,
    /// Why it did not succeed.
    pub(super) failure: Option<String>,
}

impl Finished {
    /// Its output, with stderr marked as such.
    pub(super) fn printed(&self) -> String {
        match (self.stdout.as_str(), self.stderr.as_str()) {
            (stdout, "") => stdout.to_owned(),
            ("", stderr) => format!("[stderr]\n{stderr}"),
            (stdout, stderr) => format!("{}\n[stderr]\n{stderr}", stdout.trim_end()),
        }
    }
}

impl Job<'_> {
    /// Runs `command` until it ends or breaks a limit. `watch` is given its process id, and ends
    /// with the reason to stop it. Nothing that it started is left, even if this future is dropped.
    pub(super) async fn run<W: Future<Output = String>>(
        &self,
        mut command: Command,
        watch: impl FnOnce(u32) -> W,
    ) -> io::Result<Finished> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let group = Group::new()?;
        let mut child = group.spawn(&mut command)?;
        let watch = watch(child.id().unwrap_or_default());
        let (input, out, err) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let feed = async {
            // A program that could not start says so in its exit status.
            if let Some(mut input) = input {
                let _ = input.write_all(self.code.as_bytes()).await;
            }
            Ok(())
        };
        let exit = async move {
            let status = child.wait().await.map_err(|error| error.to_string());
            // What it left in the background would keep the pipes open.
            drop(group);
            status
        };
        let work = async {
            tokio::try_join!(exit, feed, collect(out, &mut stdout), collect(err, &mut stderr))
        };
        let failure = tokio::select! {
            done = work => done.map_or_else(Some, |(status, ..)| failure_of(status)),
            reason = watch => Some(reason),
            () = tokio::time::sleep(self.time_limit) => {
                Some(format!("stopped at the time limit of {} s", self.time_limit.as_secs()))
            }
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Finished { stdout: text(&stdout), stderr: text(&stderr), failure })
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> Result<(), String> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut pipe = pipe.take(OUTPUT_BYTES + 1);
    while pipe.read_buf(kept).await.map_err(|error| error.to_string())? > 0 {}
    match pipe.limit() {
        0 => Err(format!("stopped at the output limit of {} KiB", OUTPUT_BYTES >> 10)),
        _ => Ok(()),
    }
}

fn failure_of(status: ExitStatus) -> Option<String> {
    match status.code() {
        Some(0) => None,
        Some(137) => Some("exit code 137: killed, as at the limit on memory or CPU time".into()),
        Some(code) => Some(format!("exit code {code}")),
        None => Some(status.to_string()),
    }
}
