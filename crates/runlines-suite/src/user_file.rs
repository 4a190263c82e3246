//! The one way in which a user's file is written. A reader sees the old content or all of the new,
//! and a write that fails leaves the old.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A file that no other runlines writes while this lives. The lock is on its folder, which outlasts
/// the file's replacement, so keep it only briefly and write no other file of that folder meanwhile.
#[derive(Debug)]
pub struct UserFile {
    path: PathBuf,
    #[cfg(unix)]
    _folder: fs_err::File,
}

impl UserFile {
    /// Waits for other writers. The file need not exist.
    pub fn lock(path: &Path) -> io::Result<Self> {
        let path = destination(path)?;
        Ok(Self {
            #[cfg(unix)]
            _folder: fs_err::File::open(folder_of(&path))
                .and_then(|folder| folder.file().lock().map(|()| folder))?,
            path,
        })
    }

    /// `None` if there is no such file.
    pub fn read(&self) -> io::Result<Option<Vec<u8>>> {
        match fs_err::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    pub fn write(&self, content: &[u8]) -> io::Result<()> {
        self.put(draft(&self.path, &self.path, |out| out.write_all(content))?)
    }

    /// For a file that a person wrote. Gives the name under which its old content is kept: the
    /// first free one of `FILE.bak`, `FILE.bak.2` and so on.
    pub fn write_with_backup(&self, content: &[u8]) -> io::Result<Option<PathBuf>> {
        let new = draft(&self.path, &self.path, |out| out.write_all(content))?;
        let mut backup = None;
        if let Some(old) = self.read()?.filter(|old| old != content) {
            let mut name = self.path.with_added_extension("bak");
            for number in 2.. {
                if name.symlink_metadata().is_err() {
                    break;
                }
                name = self.path.with_added_extension(format!("bak.{number}"));
            }
            draft(&name, &self.path, |out| out.write_all(&old))?.persist_noclobber(&name)?;
            backup = Some(name);
        }
        self.put(new).map(|()| backup)
    }

    fn put(&self, draft: NamedTempFile) -> io::Result<()> {
        draft.persist(&self.path).map(drop).map_err(|error| naming(&self.path, error.error))
    }
}

/// Makes or replaces a file whose new content does not depend on its old.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    write_by(path, |out| out.write_all(content.as_ref()))
}

/// As [`write()`], for content that is too large for memory.
pub fn write_by(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + 'static)) -> io::Result<()>,
) -> io::Result<()> {
    if is_stream(path) {
        return buffered(fs_err::File::create(path)?, fill);
    }
    let path = destination(path)?;
    let draft = draft(&path, &path, fill)?;
    UserFile::lock(&path)?.put(draft)
}

/// A pipe, a device or an open descriptor, which can be written to but not replaced.
pub(crate) fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|open| path.starts_with(open))
        || path.metadata().is_ok_and(|found| !found.is_file())
}

/// Follows links, so that a link stays one, and makes the folder.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        match path.read_link() {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return fs_err::create_dir_all(folder_of(&path)).map(|()| path),
        }
    }
    Err(naming(&path, io::Error::other("its links lead in a circle")))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The whole content in a file beside `path`, with the permissions of `like` if that exists.
fn draft(
    path: &Path,
    like: &Path,
    fill: impl FnOnce(&mut (dyn Write + 'static)) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let attempt = || {
        // Not `tempfile_in`, whose files only their owner can read.
        let create = |path: &Path| File::create_new(path);
        let draft = tempfile::Builder::new().make_in(folder_of(path), create)?;
        let old = like.metadata().ok().map(|old| old.permissions());
        if let Some(permissions) = &old {
            if permissions.readonly() {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
            }
            draft.as_file().set_permissions(permissions.clone())?;
        }
        buffered(draft.as_file().try_clone()?, fill)?;
        if old.is_some() {
            // Some file systems report a full disk only now.
            draft.as_file().sync_all()?;
        }
        Ok(draft)
    };
    attempt().map_err(|error| naming(path, error))
}

fn buffered(
    file: impl Write + 'static,
    fill: impl FnOnce(&mut (dyn Write + 'static)) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    fill(&mut out).and_then(|()| out.flush())
}

fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn text(path: &Path) -> String {
        fs_err::read_to_string(path).unwrap()
    }

    #[test]
    fn a_write_that_fails_leaves_the_old_file_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("report");
        write(&file, "old").unwrap();
        let half = write_by(&file, |out| {
            out.write_all(&[b'x'; 100_000]).and(Err(ErrorKind::StorageFull.into()))
        });
        assert!(half.unwrap_err().to_string().contains("report"));
        assert_eq!((&*text(&file), dir.path().read_dir().unwrap().count()), ("old", 1));
    }

    #[test]
    fn a_backup_replaces_no_other_and_links_and_permissions_stay() {
        let dir = tempfile::tempdir().unwrap();
        let at = |name| dir.path().join(name);
        write(&at("real"), "1").unwrap();
        fs_err::set_permissions(at("real"), PermissionsExt::from_mode(0o640)).unwrap();
        symlink("real", at("link")).unwrap();
        for content in [b"2", b"3", b"3"] {
            UserFile::lock(&at("link")).unwrap().write_with_backup(content).unwrap();
        }
        let names = ["real.bak", "real.bak.2", "real"];
        assert_eq!(names.map(|name| text(&at(name))), ["1", "2", "3"]);
        let mode = |name| at(name).metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(names.map(mode), [0o640; 3]);
        assert!(at("link").is_symlink() && !at("real.bak.3").exists());
    }

    #[test]
    fn changes_at_the_same_time_are_all_kept() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("list");
        let add = || {
            let file = UserFile::lock(&path).unwrap();
            let old = file.read().unwrap().unwrap_or_default();
            std::thread::yield_now();
            file.write(&[&old[..], b"x"].concat()).unwrap();
        };
        std::thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(add))));
        assert_eq!(text(&path).len(), 20);
    }
}
