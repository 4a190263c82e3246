//! Why a case flips, found by repeating one part of it at a time.

mod finding;
mod investigation;
mod repeats;
mod suspect;
mod suspects;
mod tester;

pub use finding::{Blame, CaseBlame};
pub use repeats::Repeats;
pub use suspects::{DEFAULT_ROUNDS, Suspects};
pub use tester::Conduct;
pub(crate) use tester::kept_brief;
