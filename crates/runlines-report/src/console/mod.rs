//! The terminal's view. It is written with colours, for a stream that strips them where unwanted.

mod style;
mod summary;
mod talk;

pub use style::{BOLD, DIM, RED, YELLOW, style_of};
pub use summary::write_summary;
pub use talk::describe_entry;
