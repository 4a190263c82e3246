use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use runlines_suite::user_file;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ReadError;

const VERSION: u64 = 1;
const RESULT_FILE: &str = "result.json";
/// Exists from an experiment's start until its result is stored.
const STARTED_FILE: &str = "started";

/// `experiments/NAME`, which contains an experiment's journal and its latest result.
#[derive(Clone, Debug)]
pub struct ExperimentFolder(PathBuf);

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema_version: u64,
    #[serde(flatten)]
    content: &'a T,
}

impl ExperimentFolder {
    /// `parent` is a run's folder, or the suite's `output_dir` for an experiment on no run.
    pub fn below(parent: &Path, name: &str) -> Self {
        Self(parent.join("experiments").join(name))
    }

    /// The folders of the experiments whose names start with `prefix`, by name.
    pub fn all_below(parent: &Path, prefix: &str) -> Vec<Self> {
        let entries = std::fs::read_dir(Self::below(parent, "").0).into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        let mut paths = Vec::from_iter(named.map(|entry| entry.path()));
        paths.sort();
        paths.into_iter().map(Self).collect()
    }

    /// When its result was last stored.
    pub fn stored_at(&self) -> Option<SystemTime> {
        self.result_file().metadata().and_then(|file| file.modified()).ok()
    }

    pub fn result_file(&self) -> PathBuf {
        self.0.join(RESULT_FILE)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// `result` as it is stored and printed: with `schema_version` before its own fields.
    pub fn document<T: Serialize>(result: &T) -> impl Serialize {
        Versioned { schema_version: VERSION, content: result }
    }

    /// The experiment still counts as unfinished.
    pub fn store_so_far(&self, result: &impl Serialize) -> io::Result<()> {
        write_versioned(&self.result_file(), result)
    }

    pub fn store(&self, result: &impl Serialize) -> io::Result<()> {
        self.store_so_far(result)?;
        match fs_err::remove_file(self.0.join(STARTED_FILE)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    pub fn note_start(&self) -> io::Result<()> {
        fs_err::write(self.0.join(STARTED_FILE), "")
    }

    /// Whether the last experiment here came to a result without being stopped.
    pub fn is_finished(&self) -> bool {
        let is_whole = |result: Value| result["stopped"].is_null();
        !self.0.join(STARTED_FILE).exists()
            && self.load().map_or(true, |result| result.is_some_and(is_whole))
    }

    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>, ReadError> {
        load_versioned(&self.result_file())
    }
}

/// `None` if there is no such file.
pub fn load_versioned<T: DeserializeOwned>(file: &Path) -> Result<Option<T>, ReadError> {
    if !file.is_file() {
        return Ok(None);
    }
    let parsed = serde_json::from_slice(&fs_err::read(file)?);
    read_versioned(file, parsed.map_err(|error| damaged(file, &error))?).map(Some)
}

pub fn write_versioned(file: &Path, content: &impl Serialize) -> io::Result<()> {
    user_file::write(file, versioned_text(content)?)
}

pub(crate) fn versioned_text(content: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(&ExperimentFolder::document(content))? + "\n")
}

pub(crate) fn read_versioned<T: DeserializeOwned>(
    file: &Path,
    document: Value,
) -> Result<T, ReadError> {
    match document["schema_version"].as_u64() {
        Some(newer) if newer > VERSION => Err(ReadError::Invalid(format!(
            "{} has format {newer}, and this runlines reads up to {VERSION}; upgrade runlines",
            file.display()
        ))),
        _ => serde_json::from_value(document).map_err(|error| damaged(file, &error)),
    }
}

fn damaged(file: &Path, error: &serde_json::Error) -> ReadError {
    ReadError::Invalid(format!("cannot use {}: {error}", file.display()))
}
