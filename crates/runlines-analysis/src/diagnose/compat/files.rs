//! Finding and reading conversation-lab's files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::ReadError;
use crate::diagnose::Session;

#[derive(Debug, Default)]
pub struct Recorded {
    pub sessions: Vec<Session>,
    pub files: Vec<PathBuf>,
    /// One for each line that was left out.
    pub warnings: Vec<String>,
}

/// Of a folder, only the last `sessions_*.jsonl` by name is read.
pub fn read_sessions(paths: &[PathBuf]) -> Result<Recorded, ReadError> {
    let mut recorded = Recorded::default();
    for path in paths {
        let file = if path.is_dir() { latest_in(path)? } else { path.clone() };
        for (line, number) in runlines_suite::read_text(&file)?.split('\n').zip(1..) {
            // Files that were joined may each have brought a byte order mark.
            match line.trim().trim_start_matches('\u{feff}') {
                "" => {}
                line => match session_in(line) {
                    Ok(session) => recorded.sessions.push(session),
                    Err(why) => recorded
                        .warnings
                        .push(format!("{}:{number} is left out: {why}", file.display())),
                },
            }
        }
        recorded.files.push(file);
    }
    Ok(recorded)
}

impl Recorded {
    /// Whether `path` is for [`read_sessions`], and not a run.
    pub fn is_at(path: &Path) -> bool {
        if path.is_dir() {
            return latest_in(path).is_ok();
        }
        let is_jsonl = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
        is_jsonl || (path.exists() && !path.ends_with("run.db"))
    }
}

fn session_in(line: &str) -> Result<Session, String> {
    let record: Value = serde_json::from_str(line)
        .map_err(|error| format!("it is not one JSON object (column {})", error.column()))?;
    match ["session_id", "turns", "seed_question", "grade"]
        .iter()
        .any(|key| record.get(key).is_some())
    {
        true => Ok(Session::of_record(&record)),
        false => Err("it has no `session_id`, `turns`, `seed_question` or `grade`".into()),
    }
}

fn latest_in(dir: &Path) -> Result<PathBuf, ReadError> {
    let is_sessions = |name: &str| name.starts_with("sessions_") && name.ends_with(".jsonl");
    let entries = fs_err::read_dir(dir)?.flatten();
    let files =
        entries.filter(|entry| is_sessions(&entry.file_name().to_string_lossy().to_lowercase()));
    files.map(|entry| entry.path()).max().ok_or_else(|| {
        ReadError::Invalid(format!("there is no sessions_*.jsonl in {}", dir.display()))
    })
}
