//! The process that plays trials.

mod account;
mod activity;
mod casts;
mod journal;
mod serve;

pub(crate) use activity::Trials;
pub use serve::work;
