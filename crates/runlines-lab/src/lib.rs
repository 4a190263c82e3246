//! Experiments, which start new trials to answer a question about a run or a suite.

mod error;
mod experiment;

pub use error::LabError;
pub use experiment::{Experiment, Folder, Probe, Question, object_of};
