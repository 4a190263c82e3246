//! Cutting a failed conversation down to what it takes to fail, and keeping that as a case.

mod entry;
mod flakiness;
mod guard;
mod narrow;
mod promote;
mod replays;
mod search;
mod shrunk;
#[cfg(test)]
mod simulation;

pub use promote::{Promoted, Promotion};
pub use search::Standard;
pub use shrunk::{FailedTrial, Shrunk};
