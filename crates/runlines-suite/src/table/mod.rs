//! Tables as people save them: CSV with any usual separator, JSON Lines, or a JSON array.

mod delimited;
mod json;
mod rows;

pub(crate) use rows::column_name;
pub use rows::{Row, Table, read};
