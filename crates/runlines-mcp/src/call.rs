use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use runlines_app::{Event, Failure, Frontend, remember_run};
use runlines_core::{Spend, locked};
use runlines_engine::run::Run;
use runlines_engine::{Control, Listener};
use tokio_util::sync::CancellationToken;

/// The front end of one tool call.
pub(crate) struct Call {
    /// The client has called it off, or the server is stopping.
    cancelled: CancellationToken,
    spending: Mutex<Spending>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Spending {
    pub(crate) of_experiments: Spend,
    pub(crate) has_played_trials: bool,
}

impl Call {
    pub(crate) fn new(cancelled: CancellationToken) -> Self {
        Self { cancelled, spending: Mutex::default() }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.is_cancelled()
    }

    pub(crate) fn spending(&self) -> Spending {
        *locked(&self.spending)
    }
}

#[async_trait]
impl Frontend for Call {
    fn on_event(&self, event: Event<'_>) {
        match event {
            Event::ExperimentEnded(spent) => locked(&self.spending).of_experiments += spent,
            Event::Warning(message) => tracing::warn!("{message}"),
            _ => {}
        }
    }

    fn trials_starting(&self, run: &Run, _: &Control) -> Result<Arc<dyn Listener>, Failure> {
        remember_run(&run.stored().dir);
        locked(&self.spending).has_played_trials = true;
        Ok(Arc::new(()))
    }

    async fn stop_requested(&self) {
        self.cancelled.cancelled().await;
    }
}
