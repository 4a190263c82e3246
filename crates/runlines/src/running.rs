use std::path::Path;
use std::sync::Arc;

use runlines_app::running::{ResumeRequest, RunRequest, SuiteSource};
use runlines_app::{Failure, Frontend};
use runlines_engine::run::Run;
use runlines_engine::{Control, Listener};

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
    let suite = SuiteSource::Loaded(suite.resolved.clone().into());
    let request = RunRequest { suite, ..RunRequest::default() };
    let report = runlines_app::running::run(request, &Caller(Arc::new(Forward(on_event)))).await;
    report.map(Summary).map_err(|failure| Error::of(failure.message))
}

/// Finishes the run in `dir`, and tries again the trials that ended in an error.
pub async fn resume(
    dir: impl AsRef<Path>,
    on_event: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Summary, Error> {
    let request = ResumeRequest { run: dir.as_ref().into(), ..ResumeRequest::default() };
    let report = runlines_app::running::resume(request, &Caller(Arc::new(Forward(on_event)))).await;
    report.map(Summary).map_err(|failure| Error::of(failure.message))
}

/// The front end of a Rust program: it gets the trials' events, and nothing is printed or asked.
struct Caller(Arc<dyn Listener>);

impl Frontend for Caller {
    fn on_event(&self, event: runlines_app::Event<'_>) {
        if let runlines_app::Event::Warning(message) = event {
            tracing::warn!("{message}");
        }
    }

    fn trials_starting(&self, _: &Run, _: &Control) -> Result<Arc<dyn Listener>, Failure> {
        Ok(self.0.clone())
    }
}
