//! Playing a run at the terminal.

use std::sync::Arc;

use runlines_engine::run::{Run, Totals};
use runlines_engine::{Control, PreparedSuite, Stop};
use runlines_report::files::play_with_files;
use runlines_report::{Exit, Report, SinceLast};

use super::events::LiveEvents;
use super::progress::Progress;
use super::{Done, Failure, Output, remember_run, warn};

/// Plays `run` to its end, shows the result, and gives its exit code.
pub(crate) async fn perform(mut run: Run, prepared: PreparedSuite, output: &Output) -> Done {
    let prepared = Arc::new(prepared);
    // From here on something may have been spent, so a failure is no longer bad usage.
    let shown = async {
        let events = LiveEvents::if_chosen(output, run.stored())?;
        let stop = play_heard(&mut run, &prepared, output.verbose, events.as_ref()).await?;
        if stop.is_none() && !prepared.suite().run.flaky_sources.is_empty() {
            crate::cli::audits::blame_flips(&mut run, &prepared).await?;
        }
        if stop.is_none() {
            prepared.dismiss().await;
        }
        let mut report = Report::of(run.close()?)?;
        report.since_last = SinceLast::of(&report).filter(|_| stop.is_none());
        match events {
            Some(events) => output.show_by(&report, || events.finish(&report))?,
            None => output.show(&report)?,
        }
        runlines_report::html::Front::keep_for(&report);
        Ok(report.exit())
    };
    shown.await.map_err(|failure: Failure| failure.exiting(Exit::Incomplete))
}

/// Plays what `run` still has to play, with progress shown and Ctrl-C heeded.
pub(crate) async fn play(
    run: &mut Run,
    prepared: &Arc<PreparedSuite>,
    verbose: bool,
) -> Result<Option<Stop>, Failure> {
    play_heard(run, prepared, verbose, None).await
}

async fn play_heard(
    run: &mut Run,
    prepared: &Arc<PreparedSuite>,
    verbose: bool,
    events: Option<&LiveEvents>,
) -> Result<Option<Stop>, Failure> {
    let stored = run.stored();
    remember_run(&stored.dir);
    let before = if run.is_blank() { Totals::default() } else { Totals::of(stored)? };
    let progress =
        Arc::new(Progress::new(stored.plan.trial_count(&stored.suite.cases), &before, verbose));
    let control = Control::default();
    let listener = LiveEvents::beside(events, progress.clone(), &control);
    let files = tokio::select! {
        biased;
        () = heed_signals(&control, |line| progress.print_note(line)) => Ok(()),
        () = progress.show() => Ok(()),
        files = play_with_files(run, prepared, listener, &control) => files,
    };
    progress.clear();
    if let Err(error) = files {
        warn(format_args!(
            "some conversation files were not written; `runlines resume` writes them: {error}"
        ));
    }
    Ok(control.stop().cloned())
}

/// Never returns: the run ends by itself once it is told to.
pub(crate) async fn heed_signals(control: &Control, print_note: impl Fn(&str)) {
    if let Ok(mut signals) = Signals::new() {
        signals.next().await;
        control.drain(Stop::Interrupted);
        print_note("Finishing the calls in flight. Press Ctrl-C again to stop now.");
        signals.next().await;
        control.abort(Stop::Interrupted);
    }
    std::future::pending().await
}

/// Ctrl-C, and the SIGTERM with which CI cancels a job.
#[cfg(unix)]
pub(crate) struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    pub(crate) fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub(crate) async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(not(unix))]
pub(crate) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(not(unix))]
impl Signals {
    pub(crate) fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub(crate) async fn next(&mut self) {
        self.0.recv().await;
    }
}
