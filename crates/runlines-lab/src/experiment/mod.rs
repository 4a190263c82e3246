//! What all experiments are built on.

mod folder;
mod probe;
mod question;
mod running;

pub use folder::ExperimentFolder;
pub(crate) use folder::{load_versioned, read_versioned, versioned_text, write_versioned};
pub use probe::Probe;
pub use question::{Question, object_of};
pub use running::Experiment;
