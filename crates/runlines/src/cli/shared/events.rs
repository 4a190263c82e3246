//! `--format ndjson` while a run plays.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use runlines_engine::run::StoredRun;
use runlines_engine::{Control, Stop};
use runlines_report::Report;
use runlines_report::formats::EventStream;

use super::output::stream_to;

/// Lines are written by a thread of their own: a slow reader must not make calls time out.
pub(super) struct LiveEvents {
    pub(super) stream: Arc<EventStream>,
    /// `None` is the end.
    lines: Sender<Option<Vec<u8>>>,
    writer: JoinHandle<io::Result<()>>,
}

impl LiveEvents {
    pub(super) fn start(
        file: Option<PathBuf>,
        run: &StoredRun,
        control: Control,
    ) -> io::Result<Self> {
        let (lines, queue) = channel::<Option<Vec<u8>>>();
        let writer = std::thread::Builder::new().name("events".into()).spawn(move || {
            stream_to(file.as_deref(), |out| {
                let mut lines = queue.into_iter().map_while(|line| line);
                lines.try_for_each(|line| out.write_all(&line).and_then(|()| out.flush()))
            })
        })?;
        let sender = lines.clone();
        let stream = EventStream::start(run, move |line| {
            // With its reader gone, nobody is left to stop a run that spends.
            if sender.send(Some(line)).is_err() {
                control.drain(Stop::Interrupted);
            }
        });
        Ok(Self { stream: stream.into(), lines, writer })
    }

    pub(super) fn finish(self, report: &Report) -> io::Result<()> {
        let sent = self.stream.finish(report);
        let _ = self.lines.send(None);
        sent.and(self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}
