//! Reruns what went badly in cycles, and then measures afresh whether anything was gained.

mod archive;
mod cases;
mod course;
mod fix;
mod fresh;
mod hall;
mod more_turns;
mod state;
mod venue;

pub use archive::archive;
pub use cases::seat;
pub use course::Remedy;
pub use fix::Fix;
pub use fresh::Fresh;
pub use hall::{Hall, Players};
pub use more_turns::MoreTurns;
pub use state::{Convergence, Cycle, Phase, Status};
pub use venue::{Moment, Order, Setup, Talk, Venue, WorkingSet};
