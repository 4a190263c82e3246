//! The verdict of each case and of a run. [`decide`] is the only place where either is made.

mod against;
mod case;
mod run;
#[cfg(test)]
mod tests;
mod totals;

pub use against::{Against, BaselineCase, Compared};
pub use case::{CaseFacts, CaseStatus, CaseVerdict};
pub use run::{CostLimit, Exit, RunFacts, RunVerdict, decide};
pub use totals::CaseTotals;
