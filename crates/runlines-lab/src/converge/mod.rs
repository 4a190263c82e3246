//! Reruns what went badly in cycles, and then measures afresh whether anything was gained.

mod archive;
mod backend;
mod cases;
mod course;
mod fix;
mod fresh;
mod live_backend;
mod more_turns;
mod state;

pub use archive::archive;
pub use backend::{ConvergeBackend, Moment, Order, Setup, Talk, WorkingSet};
pub use cases::round_slot;
pub use course::Remedy;
pub use fix::Fix;
pub use fresh::Fresh;
pub use live_backend::{LiveConvergeBackend, RoleModels};
pub use more_turns::MoreTurns;
pub use state::{Convergence, Cycle, Phase, Status};
