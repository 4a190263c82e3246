//! `--format ndjson` while a run plays.

use std::io;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use runlines_engine::run::StoredRun;
use runlines_engine::{Control, Listener, Stop};
use runlines_report::Report;
use runlines_report::formats::EventStream;

use super::output::stream_to;
use super::{Format, Output};

/// Lines are written by a thread of their own: a slow reader must not make calls time out.
pub(super) struct LiveEvents {
    stream: Arc<EventStream>,
    /// `None` is the end.
    lines: Sender<Option<Vec<u8>>>,
    writer: JoinHandle<io::Result<()>>,
    control: Arc<OnceLock<Control>>,
}

impl LiveEvents {
    pub(super) fn if_chosen(output: &Output, run: &StoredRun) -> io::Result<Option<Self>> {
        if output.format() != Format::Ndjson {
            return Ok(None);
        }
        let ((lines, queue), file) = (channel::<Option<Vec<u8>>>(), output.output.clone());
        let writer = std::thread::Builder::new().name("events".into()).spawn(move || {
            stream_to(file.as_deref(), |out| {
                let mut lines = queue.into_iter().map_while(|line| line);
                lines.try_for_each(|line| out.write_all(&line).and_then(|()| out.flush()))
            })
        })?;
        let control = Arc::new(OnceLock::<Control>::new());
        let (sender, stopper) = (lines.clone(), Arc::clone(&control));
        let stream = EventStream::start(run, move |line| {
            // With its reader gone, nobody is left to stop a run that spends.
            if let (Err(_), Some(control)) = (sender.send(Some(line)), stopper.get()) {
                control.drain(Stop::Interrupted);
            }
        });
        Ok(Some(Self { stream: stream.into(), lines, writer, control }))
    }

    /// `other`, and the stream if there is one.
    pub(super) fn beside(
        events: Option<&Self>,
        other: Arc<dyn Listener>,
        control: &Control,
    ) -> Arc<dyn Listener> {
        let Some(events) = events else { return other };
        events.control.get_or_init(|| control.clone());
        Arc::new(vec![other, events.stream.clone() as Arc<dyn Listener>])
    }

    pub(super) fn finish(self, report: &Report) -> io::Result<()> {
        let told = self.stream.finish(report);
        let _ = self.lines.send(None);
        told.and(self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}
