//! What repeated trials show, and how sure it is. `docs/methods.md` explains each method.

mod interval;
mod stability;
mod tally;

pub use stability::Stability;
pub use tally::Tally;
