//! The variants of a run, or several runs, in one table.

mod table;
mod wording;

pub use table::{NamedRun, VariantTable};
