pub(crate) mod models;
mod project;
pub(crate) mod waiting;

pub(crate) use project::{Project, Ran};
