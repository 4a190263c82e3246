use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use runlines_core::locked;
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::Group;

const MAX_LINE_BYTES: usize = 32 << 20;
const KEPT_LOG_BYTES: usize = 2000;
/// How long an ending process gets to leave by itself.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("cannot start `{program}`: {source}")]
    Start { program: String, source: std::io::Error },
    #[error("the process ended ({status}){log}")]
    Ended { status: String, log: String },
    #[error("the process wrote a line of more than {} MiB", MAX_LINE_BYTES >> 20)]
    LongLine,
}

/// A child that takes and gives one JSON document a line.
pub struct LineProcess {
    child: Child,
    input: LineInput,
    output: FramedRead<ChildStdout, AnyDelimiterCodec>,
    log: Arc<Mutex<Vec<u8>>>,
    log_reader: JoinHandle<()>,
    group: Group,
}

/// A child's input. Dropping it tells the child that no more will come.
pub struct LineInput(Option<ChildStdin>);

impl LineInput {
    pub async fn send(&mut self, document: &(impl Serialize + Sync)) {
        if let (Some(input), Ok(mut line)) = (&mut self.0, serde_json::to_vec(document)) {
            line.push(b'\n');
            let _ = input.write_all(&line).await;
        }
    }
}

impl LineProcess {
    pub fn start(mut command: Command) -> Result<Self, ProcessError> {
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self::spawn(&mut command).map_err(|source| ProcessError::Start { program, source })
    }

    fn spawn(command: &mut Command) -> std::io::Result<Self> {
        let group = Group::new()?;
        let mut child = group.spawn(command)?;
        let pipes = child.stdout.take().zip(child.stderr.take());
        let (stdout, stderr) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), vec![], MAX_LINE_BYTES);
        let log = Arc::default();
        Ok(Self {
            input: LineInput(child.stdin.take()),
            child,
            output: FramedRead::new(stdout, lines),
            log_reader: tokio::spawn(keep_tail(stderr, Arc::clone(&log))),
            log,
            group,
        })
    }

    /// A process that has ended shows in the next `receive`, after whatever it wrote.
    pub async fn send(&mut self, document: &(impl Serialize + Sync)) {
        self.input.send(document).await;
    }

    /// For writing while `receive` waits.
    pub fn take_input(&mut self) -> LineInput {
        LineInput(self.input.0.take())
    }

    /// The next line of its output.
    pub async fn receive(&mut self) -> Result<Bytes, ProcessError> {
        let line = tokio::select! {
            biased;
            line = self.output.next() => line,
            // Something that it started may keep the pipe open after it has gone.
            _ = self.child.wait() => timeout(GRACE / 4, self.output.next()).await.ok().flatten(),
        };
        match line {
            Some(Ok(line)) => Ok(line),
            Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                Err(ProcessError::LongLine)
            }
            _ => Err(self.ended().await),
        }
    }

    /// The end of what it wrote to stderr, as lines to put after a message.
    pub fn log(&self) -> String {
        let log = locked(&self.log);
        let text = String::from_utf8_lossy(&log);
        // A line that was cut could contain the end of a secret, which could no longer be hidden.
        let whole_lines = text.trim().lines().skip((log.len() == KEPT_LOG_BYTES).into());
        whole_lines.flat_map(|line| ["\n", line]).collect()
    }

    /// Closes its input, then asks it to stop, then kills it, with a moment's grace in between.
    pub async fn close(mut self) {
        self.input = LineInput(None);
        if timeout(GRACE, self.child.wait()).await.is_err() {
            self.group.ask_to_stop();
            let _ = timeout(GRACE, self.child.wait()).await;
        }
    }

    async fn ended(&mut self) -> ProcessError {
        let status = match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it closed its output".to_owned(),
        };
        if !self.log_reader.is_finished() {
            let _ = timeout(GRACE / 4, &mut self.log_reader).await;
        }
        ProcessError::Ended { status, log: self.log() }
    }
}

async fn keep_tail(mut stderr: ChildStderr, log: Arc<Mutex<Vec<u8>>>) {
    let mut piece = vec![0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut piece).await {
        let mut log = locked(&log);
        log.extend(&piece[..length]);
        let excess = log.len().saturating_sub(KEPT_LOG_BYTES);
        log.drain(..excess);
    }
}
