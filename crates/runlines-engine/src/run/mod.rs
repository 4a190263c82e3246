//! A run's folder: making it, reading it, and adding to it.

mod against;
mod amend;
mod away;
mod baseline;
mod compat;
mod error;
mod experiment_journal;
mod header;
mod imported;
mod journal_position;
mod lengths;
mod lock;
mod merge;
mod moving;
mod plan;
mod regraded;
mod rule_totals;
mod shard;
mod stored;
mod totals;
mod unfinished;
mod verdict;
mod writable;

pub use against::{Against, latest_baseline};
pub use amend::changed_cases;
pub use away::{Away, RemoteExecutor};
pub use baseline::{Baseline, BaselineError, Scores};
pub use error::RunError;
pub use experiment_journal::ExperimentJournal;
pub use header::{Header, Origin};
pub use imported::imported_history;
pub use journal_position::JournalPosition;
pub use lengths::Lengths;
pub use merge::{MergeError, Shards};
pub use moving::moved;
pub use plan::Plan;
pub use regraded::{is_imported, regraded_history};
pub use rule_totals::{RuleState, RuleTotals};
pub use shard::{Shard, Share};
pub use stored::{StoredRun, id_of_run, newest_first, runs_in};
pub use totals::{Totals, add_trial};
pub use unfinished::Unfinished;
pub use verdict::facts_of;
pub use writable::{Prefixes, Run};

const JOURNAL_FILE: &str = "run.db";
