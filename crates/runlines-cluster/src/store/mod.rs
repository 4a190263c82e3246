//! The rounds under way, in PostgreSQL.

mod account;
mod pool;
mod rounds;
mod trials;

pub(crate) use account::{Reading, SharedAccount};
pub(crate) use pool::Store;
pub(crate) use rounds::RoundId;
pub(crate) use trials::{Claim, Claimed, RoundSlot};
