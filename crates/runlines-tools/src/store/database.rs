use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};

/// How long a write waits for another process's to end.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const CACHE_KIB: i32 = 32 << 10;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open {}: {reason}", path.display())]
    Open { path: PathBuf, reason: String },
    #[error("there is no chat `{0}`")]
    NoSuchChat(String),
    /// What was asked cannot be done as asked.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot embed: {0}")]
    Embedding(String),
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database contains a damaged record: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A kind of SQLite file.
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) application_id: [u8; 4],
    /// The SQL that makes each version from the one before it, starting from a blank file.
    pub(crate) versions: &'static [&'static str],
}

impl Format {
    /// Makes the file if it is missing, and upgrades an older one. A newer one, or one of another
    /// kind, is left untouched.
    pub(crate) fn open(&self, path: &Path) -> Result<Connection, StoreError> {
        let open = || {
            fs_err::create_dir_all(path.parent().unwrap_or(path))?;
            self.prepare(Connection::open(path)?)
        };
        open().map_err(|error| StoreError::Open { path: path.into(), reason: error.to_string() })
    }

    pub(crate) fn prepare(&self, mut db: Connection) -> Result<Connection, StoreError> {
        db.busy_timeout(BUSY_TIMEOUT)?;
        if self.version_of(&db)? < self.versions.len() {
            // Only one of two processes that start together can switch; the other finds it done.
            let _ = db.pragma_update(None, "journal_mode", "WAL");
            let setup = write(&mut db)?;
            for upgrade in &self.versions[self.version_of(&setup)?..] {
                setup.execute_batch(upgrade)?;
            }
            setup.pragma_update(None, "application_id", self.id())?;
            setup.pragma_update(None, "user_version", self.versions.len() as u32)?;
            setup.commit()?;
        }
        db.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")?;
        db.pragma_update(None, "cache_size", -CACHE_KIB)?;
        Ok(db)
    }

    fn id(&self) -> i32 {
        i32::from_be_bytes(self.application_id)
    }

    /// 0 for a blank file.
    fn version_of(&self, db: &Connection) -> Result<usize, StoreError> {
        let (id, version, tables): (i32, u32, i64) = db.query_row(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| row.try_into(),
        )?;
        let (name, version, known) = (self.name, version as usize, self.versions.len());
        if tables > 0 && id != self.id() {
            return Err(StoreError::Invalid(format!("it is not a runlines {name}")));
        }
        if version > known {
            return Err(StoreError::Invalid(format!(
                "this {name} has format {version}, and this runlines reads up to {known}; \
                 upgrade runlines"
            )));
        }
        Ok(if tables == 0 { 0 } else { version })
    }
}

/// Takes the write lock at once: a transaction that reads first is refused it, not queued.
pub(crate) fn write(db: &mut Connection) -> rusqlite::Result<Transaction<'_>> {
    db.transaction_with_behavior(TransactionBehavior::Immediate)
}
