mod project;

pub(crate) use project::{Project, Ran};
