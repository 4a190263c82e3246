//! What a running server leaves in the user's home folder for the `plugin` command.

use std::fs::{DirBuilder, File, OpenOptions};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::WebError;

const VERSION: u64 = 1;

/// It contains a token, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Note {
    version: u64,
    pub address: SocketAddr,
    pub token: String,
    /// The server's working folder.
    pub folder: PathBuf,
}

impl Note {
    pub(crate) fn new(address: SocketAddr, token: String, folder: &Path) -> Self {
        Self { version: VERSION, address, token, folder: folder.into() }
    }
}

pub struct NoteFolder(PathBuf);

/// A note counts while its file is locked. So the token of a server that was killed is not sent
/// to whoever has the port next.
struct Posted {
    path: PathBuf,
    _lock: File,
}

impl NoteFolder {
    pub fn of_user() -> Result<Self, WebError> {
        let home = std::env::home_dir().ok_or_else(|| std::io::Error::other("no home folder"))?;
        Ok(Self(home.join(".runlines").join("servers")))
    }

    /// The note stays until the result is dropped.
    pub fn post(&self, note: &Note) -> Result<impl Sized + use<>, WebError> {
        let (mut folder, mut options) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folder.mode(0o700);
            options.mode(0o600);
        }
        folder.recursive(true).create(&self.0)?;
        self.sweep();
        let path = self.0.join(format!("{}.json", note.address).replace([':', '[', ']'], "_"));
        let _ = std::fs::remove_file(&path);
        let file = options.read(true).write(true).create_new(true).open(&path)?;
        serde_json::to_writer(&file, note).map_err(std::io::Error::from)?;
        file.lock_shared()?;
        Ok(Posted { path, _lock: file })
    }

    /// The notes of the servers that are running, by address.
    pub fn running(&self) -> Result<Vec<Note>, WebError> {
        let mut notes = Vec::new();
        for path in self.files().filter(|path| is_held(path)) {
            let text = std::fs::read_to_string(&path).unwrap_or_default();
            let written: Value = serde_json::from_str(&text).unwrap_or_default();
            if written["version"].as_u64() > Some(VERSION) {
                return Err(WebError::NewerNote(path));
            }
            notes.extend(Note::deserialize(written));
        }
        notes.sort_by_key(|note| note.address);
        Ok(notes)
    }

    /// Removes the notes of killed servers. A new note may not be locked yet.
    fn sweep(&self) {
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let old = self.files().filter(|path| age(path).is_some_and(|age| age.as_secs() > 60));
        old.filter(|path| !is_held(path)).for_each(|path| drop(std::fs::remove_file(path)));
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_err())
}

impl Drop for Posted {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
