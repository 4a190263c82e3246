//! The process that plays trials.

mod account;
mod activity;
mod journal;
mod prepared_suites;
mod serve;

pub(crate) use activity::Trials;
pub use serve::work;
