//! Finding the documents in a folder.

use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::folder::ConfinedFolder;
use crate::store::StoreError;

const NOT_DOCUMENTS: [&str; 3] = ["node_modules", "__pycache__", "site-packages"];

/// A pattern matches the end of a path, in any letter case.
pub(super) fn patterns(patterns: &[String]) -> Result<GlobSet, StoreError> {
    let bad = |error: globset::Error| StoreError::Invalid(error.to_string());
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = format!("**/{}", pattern.trim());
        let mut glob = GlobBuilder::new(&pattern);
        set.add(glob.case_insensitive(true).literal_separator(true).build().map_err(bad)?);
    }
    set.build().map_err(bad)
}

/// The matching files under `folder`, in order. Hidden entries are left out, and links to folders
/// are not followed.
pub(super) fn documents(folder: &ConfinedFolder, wanted: &GlobSet) -> io::Result<Vec<PathBuf>> {
    let (mut folders, mut files) = (vec![PathBuf::new()], Vec::new());
    while let Some(parent) = folders.pop() {
        let named = |e: io::Error| io::Error::other(format!("{}: {e}", parent.display()));
        for entry in folder.0.read_dir(Path::new(".").join(&parent)).map_err(named)? {
            let entry = entry?;
            let name = entry.file_name();
            if name.as_encoded_bytes().starts_with(b".") || NOT_DOCUMENTS.iter().any(|n| name == *n)
            {
                continue;
            }
            let path = parent.join(name);
            if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if wanted.is_match(&path) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
