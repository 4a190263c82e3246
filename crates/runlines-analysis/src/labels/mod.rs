//! People's verdicts on answers, and what they say about a run's pass rate.

mod correction;
mod file;
mod matching;

pub use correction::Correction;
pub use file::{Labels, set_label};
pub use matching::Labelled;
