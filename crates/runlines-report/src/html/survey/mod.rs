//! A whole run, folded into what its page shows.

mod causes;
mod front;
mod heatmap;
mod listing;
mod measures;
mod row;
mod rule_trials;
mod search;
mod summary;
mod variants;

pub use front::Front;
pub(super) use front::{Counts, change_by_gate};
pub use listing::Filter;
pub(super) use row::{Mark, Row};
pub use summary::Survey;
