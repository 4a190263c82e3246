//! Simulated users talk to an AI agent, code and judges check what it said and did, and the result
//! is one to gate a release on.
//!
//! ```no_run
//! # async fn example() -> Result<(), runlines::Error> {
//! let suite = runlines::Suite::load("runlines.yaml")?.with_repeats(3);
//! let summary = runlines::run(&suite, |event| println!("{event:?}")).await?;
//! println!("{} of {} trials passed", summary.passed_trials(), summary.trials());
//! # Ok(()) }
//! ```
#![warn(missing_docs)]

pub mod agent;
mod error;
mod event;
mod running;
mod suite;
mod summary;

pub use error::Error;
pub use event::{Event, Speaker};
pub use runlines_core::{ErrorSource, Outcome};
pub use running::{resume, run};
pub use suite::Suite;
pub use summary::Summary;
