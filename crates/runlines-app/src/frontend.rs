use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use runlines_core::Spend;
use runlines_engine::run::Run;
use runlines_engine::{Control, Listener, Stop};
use runlines_lab::converge::Cycle;
use runlines_report::words::near;

use crate::Failure;
use crate::golden::Budget;

/// What a function tells its user while it works.
pub enum Event<'a> {
    /// A line about what is going on. It may contain text from users and models.
    Note(String),
    Warning(String),
    /// `init` wrote this file.
    FileWritten(&'a Path),
    /// The trials that [`Frontend::trials_starting`] announced have ended or stopped.
    TrialsEnded,
    /// What an experiment's new calls cost, however it ended.
    ExperimentEnded(Spend),
    /// The state of a search so far. [`Event::TrialsEnded`] follows the last.
    Explored(&'a runlines_analysis::exploration::Exploration),
    BudgetsMeasured(&'a [Budget]),
    CheckProposed(&'a runlines_lab::draft::Candidate),
    EditMeasured(&'a runlines_lab::improve::Candidate),
    CycleStarted(&'a Cycle),
    CycleEnded(&'a Cycle),
}

/// Shows the work to a user and takes their answers.
#[async_trait]
pub trait Frontend: Send + Sync {
    fn on_event(&self, event: Event<'_>);

    /// Gives the listener for the events of the trials that `run` is about to play.
    fn trials_starting(&self, run: &Run, control: &Control) -> Result<Arc<dyn Listener>, Failure>;

    /// The answer to a yes-or-no question, or `None` if nobody can be asked.
    fn confirm(&self, _question: &str) -> Option<bool> {
        None
    }

    /// Returns when the user wants no new call to be made.
    async fn stop_requested(&self) {
        std::future::pending().await
    }

    /// Awaited after a stop. Returns when the user will not wait for the calls in flight either.
    async fn abort_requested(&self) {
        std::future::pending().await
    }
}

impl dyn Frontend + '_ {
    pub(crate) fn note(&self, line: impl Display) {
        self.on_event(Event::Note(line.to_string()));
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.on_event(Event::Warning(message.to_string()));
    }

    /// The first few of `warnings`, and how many are left.
    pub(crate) fn warn_of_some(&self, warnings: &[String]) {
        const SHOWN: usize = 10;
        warnings.iter().take(SHOWN).for_each(|warning| self.warn(warning));
        if warnings.len() > SHOWN {
            self.warn(format_args!("and {} more", warnings.len() - SHOWN));
        }
    }

    pub(crate) fn note_backup(&self, backup: Option<PathBuf>) {
        if let Some(backup) = backup {
            self.note(format_args!("{} is the file as it was.", near(&backup).display()));
        }
    }

    pub(crate) fn ask(&self, question: impl Display) -> Option<bool> {
        self.confirm(&question.to_string())
    }

    /// Awaits `work`, which ends by itself once `control` passes the user's stop on to it.
    pub(crate) async fn stoppable<T>(&self, control: &Control, work: impl Future<Output = T>) -> T {
        let pass_on_stops = async {
            self.stop_requested().await;
            control.drain(Stop::Interrupted);
            self.abort_requested().await;
            control.abort(Stop::Interrupted);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = pass_on_stops => never,
            done = work => done,
        }
    }
}
