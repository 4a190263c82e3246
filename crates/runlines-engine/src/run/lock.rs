//! A lock that the operating system holds for the process, so no kill leaves a run marked as live.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use super::RunError;

const LOCK_FILE: &str = "run.lock";

pub(super) struct WriteLock {
    _file: File,
}

impl WriteLock {
    pub(super) fn take(dir: &Path) -> Result<Self, RunError> {
        let file =
            fs_err::OpenOptions::new().create(true).append(true).open(dir.join(LOCK_FILE))?;
        let file = File::from(file);
        // `is_held` takes the lock for a moment, so one refusal proves nothing.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        Err(RunError::Busy(dir.to_owned()))
    }

    pub(super) fn is_held(dir: &Path) -> bool {
        File::open(dir.join(LOCK_FILE))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
