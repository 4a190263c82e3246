use std::sync::Arc;

use runlines_core::Spend;
use tokio::task::JoinSet;

use crate::calls::{Budget, Ledger};
use crate::event::Entry;
use crate::journal::{Journal, JournalError};
use crate::trial::{Trial, TrialRecord};
use crate::{Control, PreparedSuite, Stop};

/// Hears of each trial as it goes. Called on the engine's threads, so it must be quick.
pub trait Listener: Send + Sync {
    /// An adaptive run has grown to this many trials.
    fn planned(&self, _trials: u64) {}

    /// The trial is taken up, with what it had reached before.
    fn entered(&self, _trial: &Trial, _record: &TrialRecord) {}

    /// `record` already includes `entry`.
    fn noted(&self, _trial: &Trial, _entry: &Entry, _record: &TrialRecord) {}

    /// The trial has finished, or the run is stopping. All of `record` is in the journal.
    fn left(&self, _trial: &Trial, _record: &Arc<TrialRecord>) {}
}

impl Listener for () {}

impl Listener for Vec<Arc<dyn Listener>> {
    fn planned(&self, trials: u64) {
        self.iter().for_each(|listener| listener.planned(trials));
    }

    fn entered(&self, trial: &Trial, record: &TrialRecord) {
        self.iter().for_each(|listener| listener.entered(trial, record));
    }

    fn noted(&self, trial: &Trial, entry: &Entry, record: &TrialRecord) {
        self.iter().for_each(|listener| listener.noted(trial, entry, record));
    }

    fn left(&self, trial: &Trial, record: &Arc<TrialRecord>) {
        self.iter().for_each(|listener| listener.left(trial, record));
    }
}

/// What the trials of a run share.
pub struct TrialRunner {
    pub(crate) prepared: Arc<PreparedSuite>,
    pub(crate) journal: Arc<dyn Journal>,
    pub(crate) listener: Arc<dyn Listener>,
    pub(crate) control: Control,
    pub(crate) budget: Arc<Budget>,
}

impl TrialRunner {
    /// `spent` counts against the suite's budget.
    pub fn new(
        prepared: Arc<PreparedSuite>,
        journal: Arc<dyn Journal>,
        listener: Arc<dyn Listener>,
        control: Control,
        spent: Spend,
    ) -> Arc<Self> {
        let budget = Budget::new(&prepared.suite().run, spent).into();
        Arc::new(Self { prepared, journal, listener, control, budget })
    }

    /// A runner for trials of a run that other processes play too.
    pub fn shared(
        prepared: Arc<PreparedSuite>,
        journal: Arc<dyn Journal>,
        ledger: Arc<dyn Ledger>,
        control: Control,
    ) -> Arc<Self> {
        let budget = Budget::kept_in(&prepared.suite().run, ledger);
        Arc::new(Self { prepared, journal, listener: Arc::new(()), control, budget: budget.into() })
    }

    /// A runner for another prepared suite that shares all else, the budget too.
    pub fn recast(&self, prepared: Arc<PreparedSuite>) -> Arc<Self> {
        let (journal, listener) = (self.journal.clone(), self.listener.clone());
        let (control, budget) = (self.control.clone(), self.budget.clone());
        Arc::new(Self { prepared, journal, listener, control, budget })
    }

    /// The same runner, with a budget of which `spent` is gone.
    pub fn having_spent(&self, spent: Spend) -> Arc<Self> {
        let (journal, listener) = (self.journal.clone(), self.listener.clone());
        Self::new(self.prepared.clone(), journal, listener, self.control.clone(), spent)
    }

    /// Takes a trial from the end of `history`, which the journal already contains, to its verdict.
    /// The record has no verdict if the run was stopped first.
    pub async fn play(self: Arc<Self>, trial: Trial, history: Vec<Entry>) -> Arc<TrialRecord> {
        let of_variant = self.prepared.of_variant(&trial.case).map(|own| self.recast(own.clone()));
        crate::trial::play(of_variant.unwrap_or(self), trial, history).await
    }

    /// Plays trials in order, as many at once as the suite allows, until the run is stopped.
    pub async fn play_all(
        self: &Arc<Self>,
        trials: impl Iterator<Item = Result<(Trial, Vec<Entry>), JournalError>>,
    ) {
        let mut running = JoinSet::new();
        let schedule = async {
            for next in trials {
                if running.len() >= self.prepared.suite().run.parallelism {
                    join_next(&mut running).await;
                } else {
                    // The first trial's call goes out while later ones are still being prepared.
                    tokio::task::yield_now().await;
                }
                match next {
                    _ if self.control.stop().is_some() => break,
                    Ok((trial, history)) => drop(running.spawn(self.clone().play(trial, history))),
                    Err(error) => self.control.drain(Stop::Journal(error.to_string())),
                }
            }
            while !running.is_empty() {
                join_next(&mut running).await;
            }
        };
        tokio::select! {
            () = schedule => {}
            () = self.control.aborted() => {}
        }
        running.shutdown().await;
    }
}

async fn join_next(running: &mut JoinSet<Arc<TrialRecord>>) {
    if let Some(Err(error)) = running.join_next().await
        && let Ok(panic) = error.try_into_panic()
    {
        std::panic::resume_unwind(panic);
    }
}
