//! The rounds under way, in PostgreSQL.

mod pool;
mod rounds;
mod trials;

pub(crate) use pool::Store;
pub(crate) use rounds::RoundId;
pub(crate) use trials::{Claim, Claimed, Seat};
