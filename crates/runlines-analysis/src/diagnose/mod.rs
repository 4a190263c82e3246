//! What went wrong in many conversations, from their records alone. No model is called.

mod cause;
mod chart;
mod compat;
mod diagnosis;
mod fault;
mod issue;
mod limits;
mod session;
mod trial_issues;
mod trial_session;

pub use cause::{Cause, Example};
pub use chart::Chart;
pub use compat::{Recorded, read_sessions};
pub use diagnosis::{Diagnosed, Diagnosis, IssueCount, Summary, TurnStats};
pub use fault::Fault;
pub use issue::{Class, Issue};
pub use limits::{Limit, Limits, runs_of_suite};
pub use session::{Line, Session, Standing};
pub use session::{mean, rounded};
