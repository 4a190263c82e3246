//! Whether a stored turn still runs, in any process. The operating system knows, also after a kill.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// The folder of the locks.
#[derive(Clone)]
pub(super) struct TurnLocks(pub(super) PathBuf);

pub(super) struct TurnLock {
    pub(super) name: String,
    path: PathBuf,
    _held: File,
}

impl TurnLocks {
    pub(super) fn take(&self) -> io::Result<TurnLock> {
        fs_err::create_dir_all(&self.0)?;
        let mut number = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        loop {
            let name = format!("{}-{number}", std::process::id());
            let path = self.path(&name);
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                file => {
                    let file = file?;
                    file.lock()?;
                    return Ok(TurnLock { name, path, _held: file });
                }
            }
        }
    }

    pub(super) fn is_held(&self, name: &str) -> bool {
        File::open(self.path(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Removes what a killed process left.
    pub(super) fn remove(&self, name: &str) {
        let _ = std::fs::remove_file(self.path(name));
    }

    fn path(&self, name: &str) -> PathBuf {
        // The name comes from the store, and must not lead out of the folder.
        self.0.join(Path::new(&format!("{name}.lock")).file_name().unwrap_or_default())
    }
}

pub(super) fn is_of_this_process(name: &str) -> bool {
    name.starts_with(&format!("{}-", std::process::id()))
}

impl Drop for TurnLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
