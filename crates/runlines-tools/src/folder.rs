//! A folder that no path leads out of. Paths are resolved against an open handle, so a link that
//! sandboxed code plants or swaps at any moment cannot either.

use std::io::{self, Read, Write};
use std::path::{Component, Path};

use cap_std::fs::{Dir, OpenOptions};

const MAX_READ_BYTES: u64 = 1 << 20;

pub(crate) struct ConfinedFolder(pub(crate) Dir);

impl ConfinedFolder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        fs_err::create_dir_all(path)?;
        Self::open(path)
    }

    /// By its byte order mark, else as UTF-8, else as Latin-1.
    pub(crate) fn read_text(&self, path: &Path) -> io::Result<String> {
        let mut options = OpenOptions::new();
        // Opening a named pipe would wait for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let file = self.0.open_with(path, options.read(true))?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        if file.take(MAX_READ_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_READ_BYTES {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_READ_BYTES >> 20)));
        }
        let is_utf8 = str::from_utf8(&bytes).is_ok();
        let encoding = if is_utf8 { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
        Ok(encoding.decode(&bytes).0.into_owned())
    }

    /// A reader sees the old file or the new one. A link at `path` is replaced, not followed.
    pub(crate) fn replace(&self, path: &Path, content: &str) -> io::Result<()> {
        let (Some(parent), Some(_)) = (path.parent(), path.file_name()) else {
            return Err(io::Error::other("it is not a file name"));
        };
        self.0.create_dir_all(parent)?;
        let draft = parent.join(format!(".{:016x}.part", fastrand::u64(..)));
        let mut file = self.0.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        let written = file.write_all(content.as_bytes());
        drop(file);
        written.and_then(|()| self.0.rename(&draft, &self.0, path)).inspect_err(|_| {
            let _ = self.0.remove_file(&draft);
        })
    }
}

/// A model's path, if it does not evidently leave the workspace. [`ConfinedFolder`] stops the rest.
pub(crate) fn inside(path: &str) -> io::Result<&Path> {
    let path = Path::new(if path.is_empty() { "." } else { path });
    let depth = path.components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    let outside = || io::Error::other("it is outside the workspace; give a relative path within");
    depth.map(|_| path).ok_or_else(outside)
}
