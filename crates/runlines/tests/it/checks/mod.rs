//! Checks must be able to fire, and fire only on what was seen.

mod names;
mod rulings;
mod scripts;
