use std::collections::BTreeMap;
use std::path::Path;

use runlines_core::text::{excerpt, text_of};
use runlines_engine::trial::TrialId;
use runlines_suite::user_file::UserFile;
use runlines_suite::{LoadError, read_yaml, table};
use serde_json::{Map, Value, json};

use crate::ReadError;
use crate::experiment_folder::{read_versioned, versioned_text};

/// In a run's folder. A later file outranks an earlier one, and programs write only the last.
const RUN_FILES: [&str; 4] = ["labels.yaml", "labels.yml", "labels.csv", "labels.json"];
const TRIAL_COLUMNS: [&str; 2] = ["trial", "trial_id"];
const NAME_COLUMNS: [&str; 5] = ["case", "case_id", "id", "query", "question"];
const LABEL_COLUMNS: [&str; 4] = ["label", "human", "verdict", "passed"];

/// Pass (`true`) or fail, by trial id, case id or query. `None` withdraws an earlier file's label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(pub(super) BTreeMap<Key, Option<bool>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Trial(TrialId),
    /// A case's id or its query.
    Name(String),
}

impl Key {
    pub(super) fn name(text: &str) -> Self {
        Self::Name(excerpt(&text.to_lowercase(), usize::MAX))
    }

    /// A trial's id is written with at least six digits.
    fn of(text: &str) -> Self {
        let id = text.trim().parse().ok().filter(|_| text.trim().len() >= 6);
        id.map_or_else(|| Self::name(text), Self::Trial)
    }
}

impl Labels {
    /// A map in YAML or JSON, or rows in any of those, JSON Lines or CSV.
    pub fn read(file: &Path) -> Result<Self, ReadError> {
        let ending = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut labels = Self::default();
        let refuse = |line| move |why: String| LoadError::new(file, line, why);
        if !["yaml", "yml", "json"].contains(&ending.as_str()) {
            let columns = [&LABEL_COLUMNS[..], &TRIAL_COLUMNS, &NAME_COLUMNS].concat();
            for row in table::read(file, &columns)?.rows {
                labels.add_row(&row.cells).map_err(refuse(Some(row.line)))?;
            }
            return Ok(labels);
        }
        let mut document: Value = read_yaml(file)?;
        if document.get("labels").is_some_and(|inner| inner.is_object() || inner.is_array()) {
            document = read_versioned::<Value>(file, document)?["labels"].take();
        }
        labels.add_document(&document).map_err(refuse(None))?;
        Ok(labels)
    }

    /// The labels in a run's folder, if it has any.
    pub fn of_run(dir: &Path) -> Result<Option<Self>, ReadError> {
        let mut all = Self::default();
        for file in RUN_FILES.iter().map(|name| dir.join(name)).filter(|file| file.is_file()) {
            all.0.extend(Self::read(&file)?.0);
        }
        Ok(Some(all).filter(|all| all.0.values().any(Option::is_some)))
    }

    /// The label that names this very trial.
    pub fn of_trial(&self, trial: TrialId) -> Option<bool> {
        self.0.get(&Key::Trial(trial)).copied().flatten()
    }

    fn add_document(&mut self, document: &Value) -> Result<(), String> {
        let shape = "labels are a map such as `my-case: pass`, or a list of rows with a `label`";
        match document {
            Value::Null => Ok(()),
            Value::Object(entries) => entries.iter().try_for_each(|(key, label)| {
                self.add(Key::of(key), key, label.get("label").unwrap_or(label))
            }),
            Value::Array(rows) => {
                rows.iter().try_for_each(|row| self.add_row(row.as_object().ok_or(shape)?))
            }
            _ => Err(shape.into()),
        }
    }

    fn add_row(&mut self, cells: &Map<String, Value>) -> Result<(), String> {
        let filled = |columns: &[&str]| {
            let values = columns.iter().filter_map(|column| cells.get(*column));
            values.filter(|value| !value.is_null()).map(text_of).find(|text| !text.is_empty())
        };
        let label = LABEL_COLUMNS.iter().find_map(|column| cells.get(*column));
        let label = label.ok_or("there is no `label` column")?;
        match (filled(&TRIAL_COLUMNS), filled(&NAME_COLUMNS)) {
            (Some(trial), _) => {
                let id = trial.parse().map_err(|_| format!("{trial:?} is not a trial's id"))?;
                self.add(Key::Trial(id), &trial, label)
            }
            (None, Some(name)) => self.add(Key::of(&name), &name, label),
            (None, None) if filled(&LABEL_COLUMNS).is_none() => Ok(()),
            (None, None) => Err("a label has no `trial`, `case` or `query`".into()),
        }
    }

    fn add(&mut self, key: Key, written: &str, label: &Value) -> Result<(), String> {
        let name = excerpt(written, 60);
        let label = match text_of(label).trim().to_lowercase().as_str() {
            "pass" | "passed" | "true" | "yes" | "1" | "1.0" => Some(true),
            "fail" | "failed" | "false" | "no" | "0" | "0.0" => Some(false),
            "" | "null" => None,
            other => {
                let other = excerpt(other, 40);
                return Err(format!(
                    "the label of {name:?} is {other:?}\nhint: write pass or fail"
                ));
            }
        };
        let known = self.0.entry(key).or_default();
        if known.zip(label).is_some_and(|(known, label)| known != label) {
            return Err(format!("{name:?} is labelled both pass and fail"));
        }
        *known = label.or(*known);
        Ok(())
    }
}

/// Gives a trial a label in its run's `labels.json`, or withdraws it.
pub fn set_label(run_dir: &Path, trial: TrialId, passed: Option<bool>) -> Result<(), ReadError> {
    let file = run_dir.join(RUN_FILES[RUN_FILES.len() - 1]);
    let locked = UserFile::lock(&file)?;
    let mut labels = if file.is_file() { Labels::read(&file)? } else { Labels::default() };
    labels.0.insert(Key::Trial(trial), passed);
    let entry = |(key, passed): (&Key, &Option<bool>)| {
        (key.to_string(), json!(passed.map(|passed| if passed { "pass" } else { "fail" })))
    };
    let labels: Map<_, _> = labels.0.iter().map(entry).collect();
    Ok(locked.write(versioned_text(&json!({"labels": labels}))?.as_bytes())?)
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Trial(id) => id.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_a_program_sets_outranks_the_file_of_a_person_and_leaves_it_alone() {
        let dir = tempfile::tempdir().unwrap();
        let by_hand = "# mine\n000001: pass\n000002: no\n000010: fail\n";
        fs_err::write(dir.path().join("labels.yaml"), by_hand).unwrap();
        set_label(dir.path(), TrialId(1), Some(false)).unwrap();
        set_label(dir.path(), TrialId(2), None).unwrap();
        let labels = Labels::of_run(dir.path()).unwrap().unwrap();
        assert_eq!(
            [1, 2, 10].map(|id| labels.of_trial(TrialId(id))),
            [Some(false), None, Some(false)]
        );
        let read = |name| fs_err::read_to_string(dir.path().join(name)).unwrap();
        assert_eq!(read("labels.yaml"), by_hand);
        let stored = json!({"schema_version": 1, "labels": {"000001": "fail", "000002": null}});
        assert_eq!(serde_json::from_str::<Value>(&read("labels.json")).unwrap(), stored);

        fs_err::write(dir.path().join("labels.json"), r#"{"schema_version": 2, "labels": {}}"#)
            .unwrap();
        let refusal = set_label(dir.path(), TrialId(1), None).unwrap_err().to_string();
        assert!(refusal.contains("upgrade runlines"), "{refusal}");
    }
}
