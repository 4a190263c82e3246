use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use runlines_core::env::Secrets;
use runlines_core::stats::Flip;
use runlines_core::suite::{CaseId, Suite};
use runlines_core::{Outcome, Spend};
use rusqlite::Connection;

use super::compat::agent_convo;
use super::lock::WriteLock;
use super::{Away, Header, JOURNAL_FILE, Origin, Plan, RunError, StoredRun, Totals};
use crate::event::{Entry, PartySpend};
use crate::journal::{
    Journal, JournalError, Note, Progress, Row, SqliteJournal, SqliteReader, insert_cases,
    insert_note, insert_rows, new_database,
};
use crate::trial::{Trial, TrialId, TrialRecord, owes_ruling};
use crate::{Control, Listener, PreparedSuite, Stop, TrialRunner};

/// A run that this process alone may add to.
pub struct Run {
    stored: StoredRun,
    journal: Arc<SqliteJournal>,
    /// Whether no trial has any event yet.
    is_blank: bool,
    _lock: WriteLock,
}

/// All that a new journal begins with.
pub(super) struct Beginning<'a> {
    pub(super) header: &'a Header,
    /// With its secrets hidden.
    pub(super) suite: &'a Suite,
    pub(super) plan: &'a Plan,
    pub(super) secrets: &'a Secrets,
}

/// The events that trials begin with: a stored conversation, or the first part of one.
pub type Prefixes<'a> = &'a mut dyn Iterator<Item = Result<(TrialId, Vec<Entry>), JournalError>>;

impl Beginning<'_> {
    pub(super) fn write(
        &self,
        database: &Connection,
        prefixes: Prefixes<'_>,
    ) -> Result<bool, JournalError> {
        // The file is not in its place until it is whole, so it needs no protection yet.
        database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        new_database(database)?;
        insert_note(database, Note::Header, self.header, &Secrets::default())?;
        insert_note(database, Note::Suite, self.suite, &Secrets::default())?;
        insert_note(database, Note::Plan, self.plan, &Secrets::default())?;
        insert_cases(database, &self.suite.cases)?;
        let mut is_blank = true;
        for prefix in prefixes {
            let (trial, entries) = prefix?;
            for mut entry in entries {
                insert_rows(database, [&Row::of(trial, &mut entry, self.secrets)?])?;
                is_blank = false;
            }
        }
        database.execute_batch("COMMIT")?;
        Ok(is_blank)
    }

    pub(super) fn write_file(
        &self,
        file: &Path,
        prefixes: Prefixes<'_>,
    ) -> Result<bool, JournalError> {
        let database = Connection::open(file)?;
        let is_blank = self.write(&database, prefixes)?;
        database.execute_batch("PRAGMA journal_mode = WAL")?;
        Ok(is_blank)
    }
}

impl Run {
    /// Makes a folder in the suite's `output_dir`. It appears whole or not at all. Each trial
    /// goes on from its prefix, if it has one.
    pub fn create(
        prepared: &PreparedSuite,
        header: &Header,
        plan: &Plan,
        prefixes: Prefixes<'_>,
    ) -> Result<Self, RunError> {
        let suite = &prepared.stored_suite;
        if !plan.fits(&suite.cases) {
            return Err(RunError::TooManyTrials);
        }
        let output_dir = std::path::absolute(&suite.run.output_dir)?;
        fs_err::create_dir_all(&output_dir)?;
        let (part, dir) = (output_dir.join(format!(".{}", header.id)), output_dir.join(&header.id));
        fs_err::create_dir(&part)?;
        let beginning = Beginning { header, suite, plan, secrets: &prepared.secrets };
        let written = WriteLock::take(&part).and_then(|lock| {
            let written = beginning.write_file(&part.join(JOURNAL_FILE), prefixes);
            Ok((lock, written.map_err(RunError::journal(&dir))?))
        });
        let (lock, is_blank) = written.inspect_err(|_| drop(fs_err::remove_dir_all(&part)))?;
        // Windows cannot rename a folder with an open file in it.
        let lock = Some(lock).filter(|_| cfg!(unix));
        fs_err::rename(&part, &dir)?;
        let lock = lock.map_or_else(|| WriteLock::take(&dir), Ok)?;
        Ok(Self { is_blank, ..Self::locked(&dir, lock, Some(Arc::clone(suite)))? })
    }

    /// Takes up a run again. A folder that agent-convo wrote needs its `suite`, and gets a journal.
    pub fn reopen(dir: &Path, suite: Option<&Suite>) -> Result<Self, RunError> {
        let dir = &std::path::absolute(dir)?;
        if dir.join(JOURNAL_FILE).is_file() {
            return Self::locked(dir, WriteLock::take(dir)?, None);
        }
        let folder = agent_convo::AgentConvoFolder::open(dir)?;
        let suite = suite.ok_or_else(|| RunError::NeedsSuite(dir.clone()))?;
        let lock = WriteLock::take(dir)?;
        folder.adopt(suite)?;
        Self::locked(dir, lock, None)
    }

    fn locked(dir: &Path, lock: WriteLock, known: Option<Arc<Suite>>) -> Result<Self, RunError> {
        let file = dir.join(JOURNAL_FILE);
        let open = || {
            // The reader comes first: it refuses a newer format before anything is changed.
            let reader = SqliteReader::open(&file)?;
            let stored = match known {
                Some(suite) => StoredRun::with_suite(dir, reader, suite)?,
                None => StoredRun::read(dir, reader)?,
            };
            Ok((stored, SqliteJournal::open(&file)?))
        };
        let (stored, journal) = open().map_err(RunError::journal(dir))?;
        Ok(Self { stored, journal: journal.into(), is_blank: false, _lock: lock })
    }

    /// The run as it is now.
    pub fn stored(&self) -> &StoredRun {
        &self.stored
    }

    /// Whether no trial has begun.
    pub fn is_blank(&self) -> bool {
        self.is_blank
    }

    /// Lets go of the run, and keeps it open for reading.
    pub fn close(self) -> Result<StoredRun, RunError> {
        self.stored.freeze()
    }

    /// Adds trials. Those that the run has must stay.
    pub fn extend(&mut self, plan: Plan) -> Result<(), RunError> {
        if !plan.fits(&self.stored.suite.cases) {
            return Err(RunError::TooManyTrials);
        }
        let noted = self.journal.note(Note::Plan, &plan, &Secrets::default());
        noted.map_err(RunError::journal(&self.stored.dir))?;
        self.stored.plan = plan;
        Ok(())
    }

    /// Plays every trial that has no verdict or ended in an error, under the settings of `prepared`,
    /// whose cases must be the run's.
    pub async fn play(
        &mut self,
        prepared: &Arc<PreparedSuite>,
        listener: Arc<dyn Listener>,
        control: &Control,
    ) {
        match (self.prepare(prepared), &prepared.executor) {
            (Ok(_), Some(executor)) => executor.play(self, prepared, listener, control).await,
            (Ok(_), None) if self.stored.away.is_some() => control
                .drain(Stop::Cluster("it has the run's trials; use `runlines resume`".into())),
            (Ok(spent), None) => {
                self.journal.expect_trials_at_once(prepared.suite().run.parallelism);
                let journal: Arc<dyn Journal> = self.journal.clone();
                let trial_runner = TrialRunner::new(
                    Arc::clone(prepared),
                    journal,
                    listener,
                    control.clone(),
                    spent,
                );
                trial_runner.play_all(self.owed()).await;
                if let Err(error) = self.play_further_stages(&trial_runner).await {
                    control.drain(Stop::Journal(error.to_string()));
                }
            }
            (Err(error), _) => control.drain(Stop::Journal(error.0)),
        }
        self.is_blank = false;
        let flushed = self.journal.commit(Vec::new()).await;
        let noted = flushed
            .and_then(|()| self.journal.note(Note::Stop, &control.stop(), &prepared.secrets));
        if let Err(error) = noted {
            control.drain(Stop::Journal(error.0));
        }
        self.stored.stop = control.stop().cloned();
    }

    /// A run with a baseline or with variants grows while its verdict is in doubt.
    async fn play_further_stages(
        &mut self,
        trial_runner: &Arc<TrialRunner>,
    ) -> Result<(), RunError> {
        while trial_runner.control.stop().is_none() {
            let Some(played) = self.add_stage().await? else { break };
            let cases = &self.stored.suite.cases;
            trial_runner.listener.planned(self.stored.plan.trial_count(cases));
            let added = self.stored.trials().filter(|trial| played.find(cases, trial.id).is_none());
            trial_runner.play_all(added.map(|trial| Ok((trial, Vec::new())))).await;
        }
        Ok(())
    }

    /// Adds the run's next stage, if it needs one, and gives the plan from before.
    pub async fn add_stage(&mut self) -> Result<Option<Plan>, RunError> {
        let next = self.journal.commit(Vec::new()).await.and_then(|()| self.stored.next_stage());
        let Some(plan) = next.map_err(RunError::journal(&self.stored.dir))? else {
            return Ok(None);
        };
        let played = self.stored.plan.clone();
        self.extend(plan).map(|()| Some(played))
    }

    /// The trials that have no verdict, ended in an error or owe a ruling, each with its history.
    pub fn owed(&self) -> impl Iterator<Item = Result<(Trial, Vec<Entry>), JournalError>> + Send {
        self.stored.trials().filter_map(|trial| self.work(trial).transpose())
    }

    /// Stores events that happened elsewhere.
    pub async fn add_rows(&mut self, rows: Vec<Row>) -> Result<(), JournalError> {
        self.is_blank = false;
        self.journal.commit(rows).await
    }

    pub fn note_away(&mut self, away: Option<Away>) -> Result<(), JournalError> {
        self.journal.note(Note::Away, &away, &Secrets::default())?;
        self.stored.away = away;
        Ok(())
    }

    /// Keeps why flaky cases flip, for `--flaky-sources` and the reports.
    pub fn note_flips(&mut self, flips: BTreeMap<CaseId, Flip>) -> Result<(), RunError> {
        let noted = self.journal.note(Note::Flips, &flips, &Secrets::default());
        self.stored.flips = flips;
        noted.map_err(RunError::journal(&self.stored.dir))
    }

    /// Keeps all that `--flaky-sources` has spent, for the run's totals and budget.
    pub fn note_blame_spend(&mut self, spend: PartySpend) -> Result<(), RunError> {
        let noted = self.journal.note(Note::BlameSpend, &spend, &Secrets::default());
        self.stored.blame_spend = spend;
        noted.map_err(RunError::journal(&self.stored.dir))
    }

    /// Stores changed settings, and gives what the run has spent.
    fn prepare(&mut self, prepared: &PreparedSuite) -> Result<Spend, JournalError> {
        if !Arc::ptr_eq(&self.stored.suite, &prepared.stored_suite) {
            self.journal.note(Note::Suite, &prepared.stored_suite, &Secrets::default())?;
            let cases = self.stored.suite.cases.clone();
            self.stored.suite = Arc::new(Suite { cases, ..Suite::clone(&prepared.stored_suite) });
        }
        if self.stored.stop.take().is_some() {
            self.journal.note(Note::Stop, &None::<Stop>, &prepared.secrets)?;
        }
        Ok(if self.is_blank { Spend::default() } else { Totals::of(&self.stored)?.spend.total() })
    }

    fn work(&self, trial: Trial) -> Result<Option<(Trial, Vec<Entry>)>, JournalError> {
        let progress =
            if self.is_blank { Progress::NotStarted } else { self.stored.progress(trial.id)? };
        Ok(match progress {
            Progress::NotStarted => Some((trial, Vec::new())),
            Progress::Finished(verdict) if verdict.outcome == Outcome::Pass => None,
            Progress::Finished(verdict)
                if verdict.outcome == Outcome::Fail
                    && !owes_ruling(&trial.case, &self.stored.record(trial.id)?) =>
            {
                None
            }
            _ => Some((trial.clone(), self.stored.history(trial.id)?))
                .filter(|(_, history)| self.may_go_on(history)),
        })
    }

    /// A conversation from elsewhere is never continued, and an imported one has no checks.
    fn may_go_on(&self, history: &[Entry]) -> bool {
        match self.stored.header.origin {
            Origin::Import(_) => false,
            Origin::Regrade(_) => TrialRecord::of(history).ending.is_some(),
            _ => true,
        }
    }
}
