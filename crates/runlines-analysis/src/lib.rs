//! What stored runs show with no new call: diagnoses, labels and the results of experiments.
//! Reports and experiments both read these, and so need not know each other.

pub mod diagnose;
mod error;
mod experiment_folder;
pub mod exploration;
pub mod labels;
pub mod sentences;

pub use error::ReadError;
pub use experiment_folder::{ExperimentFolder, load_versioned, write_versioned};
