use std::path::Path;

use runlines_analysis::ExperimentFolder;
use runlines_core::text::excerpt;
use runlines_engine::run::ExperimentJournal;
use serde_json::{Value, json};

const MOST_SHOWN: usize = 100;

/// The stored results of the experiments below `dir`, each with its `kind` and `name`. One that
/// cannot be read has a `problem` in place of its `result`.
pub fn experiments(dir: &Path) -> Vec<Value> {
    let entries =
        std::fs::read_dir(ExperimentFolder::below(dir, "").path()).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<_> =
        folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    let shown = names.iter().filter_map(|name| {
        let kind = name
            .split('-')
            .next()
            .filter(|k| ["blame", "shrink", "converge", "improve"].contains(k))?;
        let folder = ExperimentFolder::below(dir, name);
        let is_live = ExperimentJournal::is_live(folder.path());
        Some(match folder.load::<Value>().transpose()? {
            Ok(result) => json!({"kind": kind, "name": name, "result": result, "is_live": is_live}),
            Err(error) => json!({"name": name, "problem": excerpt(&error.to_string(), 400)}),
        })
    });
    shown.take(MOST_SHOWN).collect()
}
