//! Tells a real change between two runs from noise, pairing them by case.

mod adaptive;
mod breaks;
mod comparison;
mod evidence;
mod pair;
mod shuffled;
mod size;
#[cfg(test)]
mod tests;
pub mod variants;

pub use adaptive::{Plan, Progress, plan, unbiased_trials};
pub use breaks::proven_breaks;
pub use comparison::{Change, Comparison, Verdict, compare};
pub use pair::Pair;
