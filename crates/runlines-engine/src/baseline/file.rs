//! One golden trace file. Ours is AgentCI's wrapper with a few more keys, so whatever reads theirs
//! reads ours.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runlines_core::env::Secrets;
use runlines_core::suite::Case;
use runlines_core::trace::{Recording, Trace};
use runlines_suite::user_file;
use serde::Deserialize;
use serde_json::{Value, json};

const FORMAT_VERSION: u64 = 1;
/// What differs between two recordings of the same behaviour.
const INCIDENTAL: [&str; 7] = [
    "offered_tools",
    "partial",
    "captured_at",
    "duration_ms",
    "total_duration_ms",
    "span_id",
    "parent_span_id",
];

#[derive(Clone, Debug, Default)]
pub struct GoldenTrace {
    pub file: PathBuf,
    pub agent: String,
    pub version: String,
    /// The id of its case. Empty when only its query is known.
    pub case: String,
    pub query: String,
    pub captured_at: Option<Timestamp>,
    /// Whether it passed its checks when it was recorded, if it was checked.
    pub passed: Option<bool>,
    pub recording: Recording,
}

#[derive(Debug, thiserror::Error)]
pub enum GoldenTraceError {
    #[error(
        "the golden trace {file} cannot be read: {why}\nRepair it, or delete it and record it again."
    )]
    Unreadable { file: PathBuf, why: String },
    #[error(
        "the golden trace {0} has format {1}, and this runlines reads format {FORMAT_VERSION}\nUpgrade runlines."
    )]
    Newer(PathBuf, u64),
    #[error("there is no version {version} of {agent} in {dir}\n{known}")]
    NoVersion { version: String, agent: String, dir: PathBuf, known: String },
    #[error("the recorded answers cannot be checked: {0}")]
    Unchecked(String),
    #[error(transparent)]
    Text(#[from] runlines_suite::LoadError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl GoldenTrace {
    /// Reads a golden trace of ours or of AgentCI's, or a bare trace.
    pub fn read(file: &Path) -> Result<Self, GoldenTraceError> {
        let no_trace = || unreadable(file, "it has neither `trace` nor `spans`");
        Self::read_if_trace(file)?.ok_or_else(no_trace)
    }

    /// `None` for JSON of another kind.
    pub(super) fn read_if_trace(file: &Path) -> Result<Option<Self>, GoldenTraceError> {
        let text = runlines_suite::read_text(file)?;
        let document: Value = serde_json::from_str(&text).map_err(|e| unreadable(file, e))?;
        let format = document["format_version"].as_u64();
        if let Some(newer) = format.filter(|format| *format > FORMAT_VERSION) {
            return Err(GoldenTraceError::Newer(file.to_owned(), newer));
        }
        let Some(trace) = document.get("trace").or(document.get("spans").map(|_| &document)) else {
            return Ok(None);
        };
        let mut recording = Recording::from_agentci(trace).map_err(|e| unreadable(file, e))?;
        if format.is_some() {
            // In our files a missing total was not observed, and must not be summed to 0.
            recording.trace = Trace::deserialize(trace).map_err(|e| unreadable(file, e))?;
        }
        let first = |values: &[&Value]| {
            let mut texts = values.iter().filter_map(|value| value.as_str());
            texts.find(|text| !text.is_empty()).unwrap_or_default().to_owned()
        };
        let query =
            [&document["query"], &trace["query"], &trace["metadata"]["query"], &trace["test_name"]];
        // AgentCI writes `false` for what it never checked too.
        let passed = document["metadata"]["precheck_passed"].as_bool();
        Ok(Some(Self {
            file: file.to_owned(),
            agent: first(&[&document["agent"]]),
            version: first(&[&document["version"]]),
            case: first(&[&document["case"]]),
            query: first(&query),
            captured_at: first(&[&document["captured_at"], &trace["created_at"]]).parse().ok(),
            passed: passed.filter(|passed| *passed || format.is_some()),
            recording,
        }))
    }

    /// What `case` gave just now.
    pub fn of(case: &Case, recording: Recording, passed: Option<bool>) -> Self {
        let (case, query) = (case.id.0.clone(), case.query().into_owned());
        Self { case, query, recording, passed, ..Self::default() }
    }

    /// Its case's id, else its query.
    pub fn name(&self) -> &str {
        if self.case.is_empty() { &self.query } else { &self.case }
    }

    /// Replaces its file in one step, and dates it now.
    pub fn write(&self, secrets: &Secrets) -> Result<(), GoldenTraceError> {
        let mut document = self.document();
        secrets.hide_in_json(&mut document);
        document["captured_at"] = format!("{:.3}", Timestamp::now()).into();
        Ok(user_file::write(&self.file, format!("{document:#}\n"))?)
    }

    /// Whether they differ in nothing but times and span ids.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let [mut ours, mut theirs] = [self, other].map(Self::document);
        [&mut ours, &mut theirs].into_iter().for_each(drop_incidental);
        ours == theirs
    }

    fn document(&self) -> Value {
        let mut trace = json!(self.recording.trace);
        trace["spans"] = json!(self.recording.trace.spans);
        trace["tools_observed"] = self.recording.trace.tools_observed().into();
        trace["metadata"] = json!({"final_output": self.recording.answer});
        trace.sort_all_objects();
        json!({
            "format_version": FORMAT_VERSION,
            "agent": self.agent,
            "version": self.version,
            "case": self.case,
            "query": self.query,
            "captured_at": null,
            "metadata": {"precheck_passed": self.passed},
            "trace": trace,
        })
    }
}

fn drop_incidental(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_incidental),
        Value::Object(fields) => {
            fields.retain(|key, _| !INCIDENTAL.contains(&key.as_str()));
            fields.values_mut().for_each(drop_incidental);
        }
        _ => {}
    }
}

fn unreadable(file: &Path, why: impl ToString) -> GoldenTraceError {
    GoldenTraceError::Unreadable { file: file.to_owned(), why: why.to_string() }
}
