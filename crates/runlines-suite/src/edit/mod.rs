//! Changes to a suite file that keep its comments, order, indentation, line endings and encoding.

mod editor;
mod key;
mod splice;

pub use editor::{Editor, replace_text};
pub use key::Key;
