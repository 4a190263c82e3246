//! Edits to a role's instructions, which count only once they hold on cases sealed from the start.

mod finds;
mod measure;
mod patch;
mod proof;
mod proposal;
mod result;
mod search;
mod split;
mod studio;
mod wording;

pub use measure::{Example, Haul, Measure, Trials};
pub use patch::Patch;
pub use proof::Proof;
pub use result::{Improvement, Tried};
pub use search::{Candidate, Effort, Proposal, Search, Side, Workshop};
pub use split::Split;
pub use studio::{Studio, with_wording};
pub use wording::{LEARNED_SKILL, Role, Wording};
