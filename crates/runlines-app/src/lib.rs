//! One function for each thing that a user does. The command line, the MCP server and the Rust API
//! call these, and only show what comes back.
//!
//! A function takes a request and a [`Frontend`], which gets its events and answers its questions.

pub mod agent;
pub mod audits;
pub mod compat;
mod experiment;
mod failure;
pub mod fixing;
mod frontend;
pub mod github;
pub mod golden;
pub mod import;
pub mod improving;
mod lookup;
mod pace;
mod play;
pub mod results;
pub mod running;
pub mod start;

pub use experiment::Concluded;
pub use failure::Failure;
pub use frontend::{Event, Frontend};
pub use lookup::{find_suite, open_run, remember_run};
pub use pace::{Ceiling, Pace};
