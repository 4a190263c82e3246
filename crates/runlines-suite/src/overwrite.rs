//! Files that no output may replace.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use serde::de::IgnoredAny;

use crate::user_file::is_stream;
use crate::{Loaded, load, read_text, yaml};

const SUITE_KEYS: [&str; 7] =
    ["queries", "personas", "scenarios", "tests", "tasks", "defaults", "target"];

/// Refuses `path` for a report or an export if it contains what a user could not make again.
pub fn check_output(path: &Path) -> io::Result<()> {
    let what = match path {
        _ if is_stream(path) || !path.exists() => return Ok(()),
        _ if is_database(path) => "a database",
        _ if is_suite(path) => "a suite",
        _ if contains_cases(path) => "a table of a suite's cases",
        _ if path.file_name().is_some_and(|name| name == ".env") => "a file of variables",
        _ => return Ok(()),
    };
    let path = path.display();
    Err(io::Error::other(format!("{path} is {what}, so it is not overwritten\nName another file.")))
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; 16];
    let read = fs_err::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *b"SQLite format 3\0"
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|e| own.eq_ignore_ascii_case(e)))
}

/// A suite with a mistake in it counts too, so it is not loaded.
fn is_suite(path: &Path) -> bool {
    if has_ending(path, &["html", "htm", "xml", "md", "csv", "ndjson", "prom"]) {
        return false;
    }
    let Ok(text) = read_text(path) else { return false };
    // What runlines writes as JSON may have such keys too.
    let has_keys = |has: &dyn Fn(&str) -> bool| {
        SUITE_KEYS.iter().any(|key| has(key)) && !has("schema_version")
    };
    if let Ok(keys) = serde_json::from_str::<HashMap<String, IgnoredAny>>(&text) {
        return has_keys(&|key| keys.contains_key(key));
    }
    match yaml::parse(&text) {
        Ok(root) => has_keys(&|key| root.has(key)),
        Err(_) => {
            let keys = || text.lines().filter_map(|line| Some(line.split_once(':')?.0));
            has_ending(path, &["yaml", "yml"]) && has_keys(&|key| keys().any(|own| own == key))
        }
    }
}

/// Whether a suite in the working folder, or in the file's own or the one above, reads cases from it.
fn contains_cases(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let folders = path.ancestors().skip(1).take(2).chain([Path::new(".")]);
    let files = folders.flat_map(fs_err::read_dir).flatten().flatten().map(|entry| entry.path());
    let suites = files
        .filter(|file| has_ending(file, &["yaml", "yml"]))
        .filter(|file| read_text(file).is_ok_and(|text| text.contains(&*name)));
    suites.filter_map(|file| load(&file).ok()).any(|Loaded { suite, .. }| {
        let mut tables: Vec<_> =
            suite.cases.iter().filter_map(|case| case.place.as_ref()?.file.as_ref()).collect();
        tables.dedup();
        tables
            .iter()
            .any(|table| suite.dir.join(table).canonicalize().is_ok_and(|table| table == path))
    })
}
