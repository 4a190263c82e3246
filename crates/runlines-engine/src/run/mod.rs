//! A run's folder: making it, reading it, and adding to it.

mod agent_convo;
mod amend;
mod annex;
mod error;
mod header;
mod lock;
mod plan;
mod stored;
mod totals;
mod writable;

pub use amend::changed_cases;
pub use annex::Annex;
pub use error::RunError;
pub use header::{Header, Origin};
pub use plan::Plan;
pub use stored::{StoredRun, runs_in};
pub use totals::{CaseStatus, CaseTotals, Totals};
pub use writable::{Prefixes, Run};

const JOURNAL_FILE: &str = "run.db";
