use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::stats::Flip;
use runlines_core::suite::{CaseId, Suite};

use super::compat::agent_convo;
use super::lock::WriteLock;
use super::{Away, Header, JOURNAL_FILE, JournalPosition, Plan, RunError};
use crate::Stop;
use crate::event::{Entry, PartySpend};
use crate::journal::{JournalError, Note, Progress, SqliteReader};
use crate::trial::{Trial, TrialId, TrialRecord};

/// A run as it stood when it was opened. Trials are read one at a time, so size costs no memory.
pub struct StoredRun {
    pub dir: PathBuf,
    pub header: Header,
    pub suite: Arc<Suite>,
    pub plan: Plan,
    /// Why its last session stopped early, if it did and could say so.
    pub stop: Option<Stop>,
    /// Why its flaky cases flip, where that was found out.
    pub flips: BTreeMap<CaseId, Flip>,
    /// What finding that out cost under `--flaky-sources`, from the run's own budget.
    pub blame_spend: PartySpend,
    pub away: Option<Away>,
    /// Whether a process was writing to it.
    pub is_live: bool,
    reader: SqliteReader,
}

impl StoredRun {
    /// Opens our own runs and agent-convo's. Changes nothing.
    pub fn open(dir: &Path) -> Result<Self, RunError> {
        let is_live = WriteLock::is_held(dir);
        let reader = match dir.join(JOURNAL_FILE) {
            file if file.is_file() => SqliteReader::open(&file).map_err(RunError::journal(dir))?,
            _ => agent_convo::AgentConvoFolder::open(dir)?.in_memory()?,
        };
        reader.freeze().map_err(RunError::journal(dir))?;
        Ok(Self { is_live, ..Self::read(dir, reader).map_err(RunError::journal(dir))? })
    }

    /// Opens a run whose suite was read before, which is quick however many cases it has.
    pub fn open_again(dir: &Path, suite: Arc<Suite>) -> Result<Self, RunError> {
        let (is_live, file) = (WriteLock::is_held(dir), dir.join(JOURNAL_FILE));
        if !file.is_file() {
            return Self::open(dir);
        }
        let run = SqliteReader::open(&file).and_then(|reader| Self::with_suite(dir, reader, suite));
        Self { is_live, ..run.map_err(RunError::journal(dir))? }.freeze()
    }

    pub fn journal_position(&self) -> Result<JournalPosition, JournalError> {
        Ok(JournalPosition { length: self.reader.length()?, is_live: self.is_live })
    }

    /// The run's suite without its cases, which is quick however many it has.
    pub fn peek(dir: &Path) -> Result<(Header, Suite), RunError> {
        let read = || {
            let reader = SqliteReader::open(&dir.join(JOURNAL_FILE))?;
            Ok((reader.note(Note::Header)?, reader.note(Note::Suite)?))
        };
        read().map_err(RunError::journal(dir))
    }

    pub(super) fn read(dir: &Path, reader: SqliteReader) -> Result<Self, JournalError> {
        let suite = Suite { cases: reader.cases()?, ..reader.note(Note::Suite)? };
        Self::with_suite(dir, reader, suite.into())
    }

    pub(super) fn with_suite(
        dir: &Path,
        reader: SqliteReader,
        suite: Arc<Suite>,
    ) -> Result<Self, JournalError> {
        Ok(Self {
            dir: dir.to_owned(),
            header: reader.note(Note::Header)?,
            suite,
            plan: reader.note(Note::Plan)?,
            stop: reader.note(Note::Stop)?,
            flips: reader.note::<Option<_>>(Note::Flips)?.unwrap_or_default(),
            blame_spend: reader.note::<Option<_>>(Note::BlameSpend)?.unwrap_or_default(),
            away: reader.note(Note::Away)?,
            is_live: false,
            reader,
        })
    }

    /// From now on, reads do not see what a later writer adds.
    pub(super) fn freeze(self) -> Result<Self, RunError> {
        self.reader.freeze().map_err(RunError::journal(&self.dir))?;
        Ok(self)
    }

    /// The run whose model replies this one is served.
    pub fn replay(&self) -> Result<Option<crate::Replay>, RunError> {
        match &self.header.origin {
            super::Origin::Replay(source) => Ok(Some(crate::Replay::new(Self::open(source)?))),
            _ => Ok(None),
        }
    }

    /// In the order of their ids.
    pub fn trials(&self) -> impl Iterator<Item = Trial> + Send {
        self.plan.trials(&self.suite.cases)
    }

    /// The trials of the case at `place` in the suite.
    pub fn trials_of(&self, place: usize) -> impl Iterator<Item = Trial> {
        self.plan.trials_of(&self.suite.cases, place)
    }

    pub fn trial(&self, id: TrialId) -> Option<Trial> {
        self.plan.find(&self.suite.cases, id)
    }

    pub fn progress(&self, id: TrialId) -> Result<Progress, JournalError> {
        self.reader.progress(id)
    }

    pub fn history(&self, id: TrialId) -> Result<Vec<Entry>, JournalError> {
        self.reader.history(id)
    }

    pub fn event_count(&self, id: TrialId) -> Result<u32, JournalError> {
        self.reader.event_count(id)
    }

    pub fn record(&self, id: TrialId) -> Result<TrialRecord, JournalError> {
        Ok(TrialRecord::of(&self.history(id)?))
    }

    /// Quicker, but its `spend` and `ignored_in_replay` lack the model calls. A verdict has its own
    /// `spend`, which is whole.
    pub fn record_without_calls(&self, id: TrialId) -> Result<TrialRecord, JournalError> {
        Ok(TrialRecord::of(&self.reader.history_without_calls(id)?))
    }
}

/// The run folders in `output_dir`, newest first.
pub fn runs_in(output_dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(output_dir).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut runs: Vec<_> = visible.map(|entry| entry.path()).collect();
    runs.retain(|dir| {
        dir.join(JOURNAL_FILE).is_file() || dir.join(agent_convo::MANIFEST).is_file()
    });
    newest_first(&mut runs);
    runs
}

pub fn newest_first(runs: &mut [PathBuf]) {
    runs.sort_by_cached_key(|dir| Reverse((id_of_run(dir), dir.clone())));
}

/// Ids sort by age. A folder is named by its id, so only one that was renamed is opened.
pub fn id_of_run(dir: &Path) -> String {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    let stored = (!Header::is_id(&name)).then(|| StoredRun::peek(dir).ok()).flatten();
    stored.map_or_else(|| name.into_owned(), |(header, _)| header.id)
}
