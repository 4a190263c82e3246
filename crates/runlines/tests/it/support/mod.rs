pub(crate) mod browser;
pub(crate) mod models;
mod project;
mod serving;
pub(crate) mod waiting;

pub(crate) use project::{Project, Ran};
pub(crate) use serving::Serving;
