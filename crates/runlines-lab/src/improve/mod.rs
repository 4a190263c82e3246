//! Edits to a role's instructions, which count only once they also help on cases sealed from the start.

mod finds;
mod guard;
mod live_backend;
mod measure;
mod patch;
mod proof;
mod proposal;
mod result;
mod search;
mod split;
mod wording;

pub use live_backend::{LiveImproveBackend, with_wording};
pub use measure::{Example, Measure, TesterFindings, Trials};
pub use patch::Patch;
pub use proof::Proof;
pub use result::{Improvement, Tried};
pub use search::{Candidate, Effort, ImproveBackend, Proposal, Search, Side, UnusedEdits};
pub use split::Split;
pub use wording::{LEARNED_SKILL, Role, Wording};
