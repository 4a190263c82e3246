use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use async_trait::async_trait;
use runlines_core::env::Secrets;
use runlines_core::locked;
use rusqlite::Connection;
use serde::Serialize;
use tokio::sync::oneshot;

use super::schema::VERSION;
use super::{Journal, JournalError, Note, Row, insert_note, insert_rows};

/// How long a row that nobody waits for may stay unwritten.
const QUEUE_DELAY: Duration = Duration::from_millis(100);
/// A commit costs about as much as the rest of a model call, however few rows it has. So the writer
/// pauses after each, for longer the more trials could join the next.
const PAUSE_PER_TRIAL: Duration = Duration::from_micros(10);
const PAUSES: RangeInclusive<Duration> = Duration::from_micros(500)..=Duration::from_millis(5);

/// `run.db`. One thread writes, and commits together all that arrived during the last commit.
pub(crate) struct SqliteJournal {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    file: PathBuf,
}

struct Shared {
    database: Mutex<Connection>,
    group: Mutex<Group>,
    arrived: Condvar,
    pause: Mutex<Option<Duration>>,
}

#[derive(Default)]
struct Group {
    rows: Vec<Row>,
    waiting: Vec<oneshot::Sender<Result<(), JournalError>>>,
    closed: bool,
}

impl SqliteJournal {
    pub(crate) fn open(file: &Path) -> Result<Self, JournalError> {
        let database = Connection::open(file)?;
        // A commit has reached the operating system, so it survives any end of this process. A
        // power cut can lose the last few, but cannot damage the file.
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        // An older journal now gets events that the runlines which made it would misread.
        if database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? < VERSION
        {
            database.pragma_update(None, "user_version", VERSION)?;
        }
        let shared = Arc::new(Shared {
            database: database.into(),
            group: Mutex::default(),
            arrived: Condvar::new(),
            pause: Mutex::default(),
        });
        let writer = Arc::clone(&shared);
        let thread =
            std::thread::Builder::new().name("journal".into()).spawn(move || writer.serve());
        let thread = Some(thread.map_err(|error| JournalError(error.to_string()))?);
        Ok(Self { shared, thread, file: file.into() })
    }

    pub(crate) fn expect_trials_at_once(&self, trials: usize) {
        let pause = PAUSE_PER_TRIAL * trials.try_into().unwrap_or(u32::MAX);
        *locked(&self.shared.pause) = (pause >= *PAUSES.start()).then(|| pause.min(*PAUSES.end()));
    }

    pub(crate) fn note(
        &self,
        note: Note,
        value: &impl Serialize,
        secrets: &Secrets,
    ) -> Result<(), JournalError> {
        insert_note(&locked(&self.shared.database), note, value, secrets)
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    fn folder(&self) -> Option<&Path> {
        self.file.parent()
    }

    fn queue(&self, rows: Vec<Row>) {
        locked(&self.shared.group).rows.extend(rows);
    }

    async fn commit(&self, rows: Vec<Row>) -> Result<(), JournalError> {
        let (done, committed) = oneshot::channel();
        let is_first = {
            let mut group = locked(&self.shared.group);
            group.rows.extend(rows);
            group.waiting.push(done);
            group.waiting.len() == 1
        };
        if is_first {
            // Other trials that are ready get to join this group before the writer wakes.
            tokio::task::yield_now().await;
            self.shared.arrived.notify_one();
        }
        committed.await.unwrap_or_else(|_| Err(JournalError("its writer has stopped".into())))
    }
}

impl Drop for SqliteJournal {
    fn drop(&mut self) {
        locked(&self.shared.group).closed = true;
        self.shared.arrived.notify_one();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn serve(&self) {
        // After a failure nothing more is written: a later row could follow one that was lost.
        let mut health = Ok(());
        loop {
            let group = self.next_group();
            if health.is_ok() && !group.rows.is_empty() {
                health = self.write(&group.rows);
            }
            for waiter in group.waiting {
                let _ = waiter.send(health.clone());
            }
            if group.closed {
                return;
            }
            let pause = *locked(&self.pause);
            pause.into_iter().for_each(std::thread::sleep);
        }
    }

    fn next_group(&self) -> Group {
        let is_idle = |group: &mut Group| group.waiting.is_empty() && !group.closed;
        let waited = self.arrived.wait_timeout_while(locked(&self.group), QUEUE_DELAY, is_idle);
        std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    fn write(&self, rows: &[Row]) -> Result<(), JournalError> {
        let database = locked(&self.database);
        database.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        let commit = || Ok(database.prepare_cached("COMMIT")?.execute([]).map(drop)?);
        insert_rows(&database, rows).and_then(|()| commit()).inspect_err(|_| {
            let _ = database.execute_batch("ROLLBACK");
        })
    }
}
