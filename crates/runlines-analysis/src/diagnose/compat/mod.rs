//! Reading conversation-lab's recorded sessions.

mod fields;
mod files;
mod issues;
mod session;

pub use files::{Recorded, read_sessions};
