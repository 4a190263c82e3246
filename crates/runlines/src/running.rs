use std::path::Path;
use std::sync::Arc;

use runlines_engine::run::{Header, Origin, Plan, Run};
use runlines_engine::{Control, PreparedSuite};

use crate::event::Forward;
use crate::{Error, Event, Suite, Summary};

/// Runs every case of `suite`, in a new folder. Needs a Tokio runtime.
///
/// `on_event` is called on the runtime's threads, so it should be quick. Dropping the future stops
/// the run, and [`resume`] can finish it.
pub async fn run(
    suite: &Suite,
    on_event: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Summary, Error> {
    let mut suite = suite.resolved.clone();
    runlines_engine::baseline::attach(&mut suite, None).map_err(Error::of)?;
    let env = runlines_suite::environment(&suite.dir).map_err(Error::of)?;
    let plan = Plan::Even(suite.run.count);
    let prepared = PreparedSuite::new(suite.into(), env, None).await.map_err(Error::of)?;
    let run = Run::create(&prepared, &Header::new(Origin::Live), &plan, &mut std::iter::empty());
    play(run.map_err(Error::of)?, prepared, on_event).await
}

/// Finishes the run in `dir`, and tries again the trials that ended in an error.
pub async fn resume(
    dir: impl AsRef<Path>,
    on_event: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Summary, Error> {
    let run = Run::reopen(dir.as_ref(), None).map_err(Error::of)?;
    let suite = Arc::clone(&run.stored().suite);
    let env = runlines_suite::environment(&suite.dir).map_err(Error::of)?;
    let replay = run.stored().replay().map_err(Error::of)?;
    let prepared = PreparedSuite::new(suite, env, replay).await.map_err(Error::of)?;
    play(run, prepared, on_event).await
}

async fn play(
    mut run: Run,
    prepared: PreparedSuite,
    on_event: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Summary, Error> {
    let (prepared, listener) = (Arc::new(prepared), Arc::new(Forward(on_event)));
    let files =
        runlines_report::files::play_with_files(&mut run, &prepared, listener, &Control::default())
            .await;
    prepared.dismiss().await;
    files.map_err(Error::of)?;
    runlines_report::Report::of(run.close().map_err(Error::of)?).map(Summary).map_err(Error::of)
}
