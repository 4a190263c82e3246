//! Cutting a failed conversation down to what it takes to fail, and keeping that as a case.

mod guard;
mod narrow;
mod promote;
mod replays;
mod search;
#[cfg(test)]
mod simulation;
mod whole;

pub use promote::Promotion;
pub use search::Standard;
pub use whole::{Culprit, Shrunk};
