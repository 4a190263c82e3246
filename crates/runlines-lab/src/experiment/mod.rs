//! What all experiments are built on.

mod probe;
mod question;
mod running;

pub use probe::Probe;
pub use question::{Question, object_of};
pub(crate) use runlines_analysis::ExperimentFolder;
pub use running::Experiment;
