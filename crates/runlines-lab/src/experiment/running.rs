use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use runlines_core::{Outcome, Spend, locked};
use runlines_engine::event::{Entry, PartySpend};
use runlines_engine::run::ExperimentJournal;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use runlines_engine::{Adviser, Control, Listener, PreparedSuite, Stop, TrialRunner};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedMutexGuard, Semaphore};

use super::{ExperimentFolder, Probe, Question};
use crate::LabError;

/// Plays probes and asks questions, and keeps every reply in its folder. Done again after a
/// stop or a kill, it pays only for what is new. The budget and the parallelism are those of the first
/// prepared suite, and the budget counts new calls only.
#[derive(Clone)]
pub struct Experiment {
    // Dropped before the journal, which it writes to.
    trial_runner: Arc<TrialRunner>,
    prepared: Arc<PreparedSuite>,
    shared: Arc<Shared>,
}

struct Shared {
    experiment_journal: ExperimentJournal,
    control: Control,
    parallelism: usize,
    seats: Semaphore,
    /// So that equal probes at the same time are played once.
    turns: Mutex<HashMap<TrialId, Arc<tokio::sync::Mutex<()>>>>,
    spend_counter: Arc<SpendCounter>,
    /// The calls that each trial had made when this process first came to it.
    earlier_calls: Mutex<HashMap<TrialId, u64>>,
}

#[derive(Default)]
struct SpendCounter(Mutex<Spend>);

impl Listener for SpendCounter {
    fn noted(&self, _: &Trial, entry: &Entry, _: &TrialRecord) {
        entry.event.spend().into_iter().for_each(|(_, spend)| *locked(&self.0) += spend);
    }
}

impl Experiment {
    /// Resumes an experiment that was interrupted. After a finished one it asks everything again,
    /// since the agent's code and the checks' scripts may have changed.
    pub fn open(folder: &ExperimentFolder, prepared: Arc<PreparedSuite>) -> Result<Self, LabError> {
        if folder.is_finished() {
            return Self::begin(folder, prepared);
        }
        let lab = Self::reopen(folder, prepared)?;
        folder.note_start()?;
        Ok(lab)
    }

    /// Asks everything again, even if the last experiment in `folder` was interrupted.
    pub fn begin(
        folder: &ExperimentFolder,
        prepared: Arc<PreparedSuite>,
    ) -> Result<Self, LabError> {
        let lab = Self::reopen(folder, prepared)?;
        lab.shared.experiment_journal.start_afresh()?;
        folder.note_start()?;
        Ok(lab)
    }

    /// Goes on with the replies in `folder`, even if their experiment has finished.
    pub fn reopen(
        folder: &ExperimentFolder,
        prepared: Arc<PreparedSuite>,
    ) -> Result<Self, LabError> {
        let (experiment_journal, control) =
            (ExperimentJournal::open(folder.path())?, Control::default());
        let (spend_counter, parallelism) =
            (Arc::<SpendCounter>::default(), prepared.suite().run.parallelism.max(1));
        let trial_runner = TrialRunner::new(
            prepared.clone(),
            experiment_journal.journal(),
            spend_counter.clone(),
            control.clone(),
            Spend::default(),
        );
        let seats = Semaphore::new(parallelism.min(Semaphore::MAX_PERMITS));
        let (turns, earlier_calls) = Default::default();
        let shared = Shared {
            experiment_journal,
            control,
            parallelism,
            seats,
            turns,
            spend_counter,
            earlier_calls,
        };
        Ok(Self { trial_runner, prepared, shared: shared.into() })
    }

    /// The same experiment, journal and budget with another prepared suite, such as a changed target.
    pub fn recast(&self, prepared: Arc<PreparedSuite>) -> Self {
        Self {
            trial_runner: self.trial_runner.recast(prepared.clone()),
            prepared,
            shared: self.shared.clone(),
        }
    }

    /// For an experiment that shares its budget with what started it.
    pub fn having_spent(self, spent: Spend) -> Self {
        Self { trial_runner: self.trial_runner.having_spent(spent), ..self }
    }

    /// What was paid in its folder, before it was opened too.
    pub async fn spent_in_all(&self) -> Result<PartySpend, LabError> {
        self.shared.experiment_journal.journal().commit(Vec::new()).await?;
        Ok(self.shared.experiment_journal.spend()?)
    }

    pub fn prepared(&self) -> &Arc<PreparedSuite> {
        &self.prepared
    }

    /// Stops it, and says why it stopped.
    pub fn control(&self) -> &Control {
        &self.shared.control
    }

    /// What was paid since it was opened.
    pub fn spent(&self) -> Spend {
        *locked(&self.shared.spend_counter.0)
    }

    /// The new calls, and those of earlier sessions whose replies it has used.
    pub fn calls_in_all(&self) -> u64 {
        self.spent().calls + locked(&self.shared.earlier_calls).values().sum::<u64>()
    }

    /// Gives a record with a verdict. A probe that ended in an error is tried again when it is
    /// next played.
    pub async fn play(&self, probe: Probe) -> Result<Arc<TrialRecord>, LabError> {
        let suite = self.prepared.suite();
        let roles = (&suite.target, &suite.tester, &suite.observer, &suite.grader, &suite.ensemble);
        let (id, _turn) = self.take_turn(&(&probe, roles, suite.run.fail_on_warn)).await?;
        let mut history = self.history(id)?;
        let known = TrialRecord::of(&history);
        if has_verdict(&known) {
            return Ok(known.into());
        }
        let trial = Trial { id, case: probe.case.clone(), repetition: probe.sample };
        let playing = async {
            if self.control().stop().is_some() {
                return Err(self.stopped());
            }
            if history.is_empty() {
                let prefix = probe.into_prefix().into_iter().map(Entry::from).collect();
                history = self.shared.experiment_journal.begin(id, prefix, &self.prepared)?;
            }
            Ok(self.trial_runner.clone().play(trial, history).await)
        };
        let record = self.seated(playing).await??;
        let is_own_error = record.verdict.is_some() && self.control().stop().is_none();
        if has_verdict(&record) || is_own_error { Ok(record) } else { Err(self.stopped()) }
    }

    /// Asks again, twice at most, when the reply is not a `T`. No secret of the prepared suite is sent.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        adviser: &Adviser,
        question: &Question,
    ) -> Result<T, LabError> {
        let Question { inquiry, sample } = question;
        let asked = (&inquiry.system, &inquiry.text, &inquiry.schema.schema, sample);
        let (id, _turn) = self.take_turn(&(adviser.identity(), asked)).await?;
        let trial = (Trial { id, case: Arc::default(), repetition: 1 }, self.history(id)?);
        let read =
            |answer: &serde_json::Value| T::deserialize(answer).map_err(|error| error.to_string());
        match self.seated(adviser.ask(self.trial_runner.clone(), trial, inquiry, read)).await? {
            Some(Ok(answer)) => Ok(answer),
            Some(Err(error)) if self.control().stop().is_none() => Err(LabError::Unanswered(error)),
            _ => Err(self.stopped()),
        }
    }

    /// Does `work` for all items at the experiment's pace, and keeps their order. Calls in flight
    /// finish before an error is given.
    pub async fn each<I, T, F>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> F,
    ) -> Result<Vec<T>, LabError>
    where
        F: Future<Output = Result<T, LabError>>,
    {
        // Not `buffer_unordered`: the compiler cannot prove a stream of such closures `Send`.
        let (mut running, mut done) = (FuturesUnordered::new(), Vec::new());
        for (place, item) in Vec::from_iter(items).into_iter().enumerate() {
            if running.len() >= self.shared.parallelism {
                done.extend(running.next().await);
            }
            let working = work(item);
            running.push(async move { (place, working.await) });
        }
        done.extend(running.collect::<Vec<_>>().await);
        done.sort_by_key(|(place, _)| *place);
        done.into_iter().map(|(_, result)| result).collect()
    }

    fn history(&self, id: TrialId) -> Result<Vec<Entry>, LabError> {
        let history = self.shared.experiment_journal.history(id)?;
        let calls = || TrialRecord::of(&history).spend.total().calls;
        locked(&self.shared.earlier_calls).entry(id).or_insert_with(calls);
        Ok(history)
    }

    async fn take_turn(
        &self,
        identity: &impl Serialize,
    ) -> Result<(TrialId, OwnedMutexGuard<()>), LabError> {
        let id = self.shared.experiment_journal.id_of(identity)?;
        let turn = locked(&self.shared.turns).entry(id).or_default().clone();
        Ok((id, turn.lock_owned().await))
    }

    async fn seated<T>(&self, work: impl Future<Output = T>) -> Result<T, LabError> {
        let _round_slot = self.shared.seats.acquire().await;
        tokio::select! {
            done = Box::pin(work) => Ok(done),
            () = self.control().aborted() => Err(self.stopped()),
        }
    }

    fn stopped(&self) -> LabError {
        LabError::Stopped(self.control().stop().cloned().unwrap_or(Stop::Interrupted))
    }
}

fn has_verdict(record: &TrialRecord) -> bool {
    record.verdict.as_ref().is_some_and(|verdict| verdict.outcome != Outcome::Error)
}
