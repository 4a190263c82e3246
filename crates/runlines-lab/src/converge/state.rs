use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runlines_core::stats::gate::Comparison;
use runlines_core::suite::CaseId;
use runlines_core::text::text_of;
use runlines_engine::run::ExperimentJournal;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::LabError;
use runlines_analysis::{load_versioned, write_versioned};

const STATE_FILE: &str = "convergence_state.json";
const TASK_FILE: &str = "conversation_lab_task_state.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Running,
    Converged,
    /// Reruns reached the target, and fresh trials did not.
    Unconfirmed,
    NoCandidates,
    Plateau,
    MaxCyclesExhausted,
    BudgetExhausted,
    RerunFailed,
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Running,
    Complete,
    /// Killed, interrupted or broken before its end.
    Stalled,
}

/// The rates are from before its reruns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    pub cycle: u32,
    pub satisfied_rate: f64,
    pub avg_composite: f64,
    pub sessions_rerun: usize,
    pub improved: usize,
    pub regressed: usize,
    pub errors: usize,
    /// Whether a rerun or an edit was dropped for being worse.
    pub rolled_back: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Convergence {
    pub run_id: String,
    pub cycles: Vec<Cycle>,
    pub status: Status,
    pub started: Timestamp,
    pub completed: Option<Timestamp>,
    pub last_updated: Timestamp,
    /// Counted, over all its resumes.
    pub total_llm_calls: u64,
    pub input: String,
    /// Of its journal and archive. `None` if it needed no call.
    pub folder: Option<PathBuf>,
    pub target: f64,
    pub max_cycles: u32,
    /// Fresh trials of each case.
    pub trials: u32,
    pub dry_run: bool,
    pub first_try_rate: f64,
    /// From fresh trials alone.
    pub final_rate: Option<f64>,
    /// Fresh trials that ended in an error.
    pub final_errors: usize,
    pub gain_shown: bool,
    /// Fresh trials without the change and with it.
    pub comparison: Option<Comparison<CaseId>>,
    #[serde(default)]
    pub unused_edits: crate::improve::UnusedEdits,
    pub diff: Option<String>,
    pub applied: bool,
    pub conclusion: String,
}

impl Convergence {
    /// Where its conversations are kept.
    pub fn archive_dir(&self) -> PathBuf {
        self.folder.clone().unwrap_or_default().join(&self.run_id)
    }

    pub fn phase(&self) -> Phase {
        match self.status {
            Status::Running if self.folder.as_deref().is_some_and(ExperimentJournal::is_live) => {
                Phase::Running
            }
            Status::Running | Status::Interrupted | Status::RerunFailed => Phase::Stalled,
            _ => Phase::Complete,
        }
    }

    pub fn can_go_on(&self) -> bool {
        self.phase() != Phase::Complete || self.status == Status::BudgetExhausted
    }

    /// The one that was last posted in `dir`.
    pub fn posted_in(dir: &Path) -> Result<Option<Self>, LabError> {
        Ok(load_versioned(&dir.join(STATE_FILE))?)
    }

    /// Writes the two files that conversation-lab's watchers read.
    pub fn post(&self, dir: &Path) -> std::io::Result<()> {
        write_versioned(&dir.join(STATE_FILE), self)?;
        let is_complete = self.completed.is_some();
        let completed = self.cycles.len().saturating_sub(usize::from(!is_complete));
        let share = if is_complete { 1.0 } else { completed as f64 / f64::from(self.max_cycles) };
        let status = match self.status {
            _ if is_complete => "completed",
            Status::Running => "running",
            _ => "stalled",
        };
        let task = json!({
            "completed": completed,
            "total": self.max_cycles,
            "progress_pct": (share * 1000.0).round() / 10.0,
            "status": status,
            "last_updated": self.last_updated,
        });
        write_versioned(&dir.join(TASK_FILE), &task)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text_of(&json!(self)))
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Complete => "complete",
            Self::Stalled => "stalled",
        })
    }
}
