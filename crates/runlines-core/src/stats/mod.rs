//! What repeated trials show, and how sure it is. `docs/methods.md` explains each method.

mod agreement;
pub mod gate;
mod interval;
mod stability;
mod tally;

pub use agreement::{Agreement, CannotCorrect, CorrectedRate};
pub use stability::Stability;
pub use tally::Tally;
