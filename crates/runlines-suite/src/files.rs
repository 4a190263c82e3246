//! Where users' files are found, and become text.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use runlines_core::{Media, Part};

use crate::LoadError;

pub(crate) const MAX_FILE_BYTES: usize = 64 << 20;

/// The suite file that a folder contains under one of the usual names.
pub fn find_default(dir: &Path) -> Option<PathBuf> {
    let stems = ["runlines"].into_iter().chain(crate::compat::SUITE_NAMES);
    let names = stems.flat_map(|stem| [format!("{stem}.yaml"), format!("{stem}.yml")]);
    names.map(|name| dir.join(name)).find(|path| path.is_file())
}

/// Reads UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String, LoadError> {
    decode(&read_bytes(path)?, path)
}

/// An image or audio file as a part of a message.
pub fn attachment(path: &Path) -> Result<Part, LoadError> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (part, media_type): (fn(Media) -> Part, _) = match extension.as_str() {
        "png" | "gif" | "webp" | "jpeg" => (Part::Image, format!("image/{extension}")),
        "jpg" => (Part::Image, "image/jpeg".into()),
        "wav" => (Part::Audio, "audio/wav".into()),
        "mp3" => (Part::Audio, "audio/mpeg".into()),
        _ => {
            let message = "only png, jpg, gif, webp, wav and mp3 files can be attached";
            return Err(LoadError::new(path, None, message));
        }
    };
    Ok(part(Media { media_type, base64: BASE64_STANDARD.encode(read_bytes(path)?) }))
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, LoadError> {
    let unreadable = |error| LoadError::new(path, None, format!("cannot be read: {error}"));
    let file = File::open(path).map_err(unreadable)?;
    check_size(file.metadata().map_err(unreadable)?.len(), path)?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    check_size(bytes.len() as u64, path)?;
    Ok(bytes)
}

pub(crate) fn check_size(bytes: u64, path: &Path) -> Result<(), LoadError> {
    if bytes <= MAX_FILE_BYTES as u64 {
        return Ok(());
    }
    Err(LoadError::new(path, None, format!("is over the limit of {} MiB", MAX_FILE_BYTES >> 20)))
}

pub(crate) fn decode(bytes: &[u8], path: &Path) -> Result<String, LoadError> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let message = "is not UTF-8 text, or UTF-16 with a byte order mark\nhint: save it as UTF-8";
    if text.as_ref().is_some_and(|text| text.contains('\0')) {
        return Err(LoadError::new(path, None, format!("contains NUL bytes, so it {message}")));
    }
    text.map(Into::into).ok_or_else(|| LoadError::new(path, None, message))
}

/// `written` as an absolute path that starts at `dir`, with `~` expanded.
pub(crate) fn resolve(dir: &Path, written: impl AsRef<Path>) -> PathBuf {
    let written = written.as_ref();
    let in_home =
        written.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let mut path = PathBuf::new();
    for part in dir.join(in_home.as_deref().unwrap_or(written)).components() {
        // Above a link is the parent of what it points to, which only the system knows.
        if part == Component::ParentDir && path.file_name().is_some() && !path.is_symlink() {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}

/// As `resolve`, from the working folder.
pub(crate) fn resolve_here(written: impl AsRef<Path>) -> PathBuf {
    resolve(&std::env::current_dir().unwrap_or_default(), written)
}
