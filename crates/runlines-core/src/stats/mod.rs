//! What repeated trials show, and how sure it is. `docs/methods.md` explains each method.

mod agreement;
mod flip;
pub mod gate;
mod interval;
mod stability;
mod tally;

pub use agreement::{Agreement, CannotCorrect, CorrectedRate};
pub use flip::{Flip, FlipSource};
pub use stability::Stability;
pub use tally::Tally;
