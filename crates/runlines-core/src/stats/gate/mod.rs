//! Tells a real change between two runs from noise, pairing them by case.

mod adaptive;
mod comparison;
mod evidence;
mod pair;
mod shuffled;
mod size;

pub use adaptive::{Plan, Progress, plan, unbiased_trials};
pub use comparison::{Change, Comparison, Verdict, compare};
pub use pair::Pair;
