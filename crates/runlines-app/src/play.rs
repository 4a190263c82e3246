//! Making a run and playing it, for every function that does.

use std::io;
use std::sync::Arc;

use runlines_core::suite::Suite;
use runlines_core::verdict::Exit;
use runlines_engine::run::Run;
use runlines_engine::{Control, PreparedSuite, Stop};
use runlines_report::files::FileWriter;
use runlines_report::{Report, SinceLast};

use crate::{Event, Failure, Frontend};

/// Starts the suite's target and models, with the variables of its folder.
pub(crate) async fn prepare(suite: impl Into<Arc<Suite>>) -> Result<Arc<PreparedSuite>, Failure> {
    let suite = suite.into();
    let env = runlines_suite::environment(&suite.dir)?;
    Ok(PreparedSuite::new(suite, env, None).await?.into())
}

/// Plays `run` to its end, and closes it.
pub(crate) async fn play_to_report(
    mut run: Run,
    prepared: Arc<PreparedSuite>,
    ui: &dyn Frontend,
) -> Result<Report, Failure> {
    let played = async {
        let stop = play(&mut run, &prepared, ui).await?;
        if stop.is_none() && !prepared.suite().run.flaky_sources.is_empty() {
            crate::audits::blame_flips(&mut run, &prepared, ui).await?;
        }
        close_unless_interrupted(&prepared, stop.as_ref()).await;
        let mut report = Report::of(run.close()?)?;
        report.since_last = SinceLast::of(&report).filter(|_| stop.is_none());
        runlines_report::html::Front::keep_for(&report);
        Ok(report)
    };
    // Something may have been spent, so a failure is no longer bad usage.
    played.await.map_err(|failure: Failure| failure.exiting(Exit::Incomplete))
}

/// Plays the trials that `run` still needs, and keeps the conversations' files in step with them.
pub(crate) async fn play(
    run: &mut Run,
    prepared: &Arc<PreparedSuite>,
    ui: &dyn Frontend,
) -> Result<Option<Stop>, Failure> {
    let control = Control::default();
    let files = FileWriter::start(run.stored(), run.is_blank())?;
    let listeners = vec![files.listener(), ui.trials_starting(run, &control)?];
    ui.stoppable(&control, run.play(prepared, Arc::new(listeners), &control)).await;
    ui.on_event(Event::TrialsEnded);
    warn_of_missing_files(files.finish(run.stored()), ui);
    Ok(control.stop().cloned())
}

pub(crate) fn warn_of_missing_files(written: io::Result<()>, ui: &dyn Frontend) {
    if let Err(error) = written {
        ui.warn(format_args!(
            "some conversation files were not written; `runlines resume` writes them: {error}"
        ));
    }
}

/// A user who interrupts should not wait for child processes, which end when `prepared` is dropped.
pub(crate) async fn close_unless_interrupted(prepared: &PreparedSuite, stop: Option<&Stop>) {
    if stop != Some(&Stop::Interrupted) {
        prepared.dismiss().await;
    }
}
