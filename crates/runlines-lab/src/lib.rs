//! Experiments, which start new trials to answer a question about a run or a suite.

pub mod audit;
pub mod blame;
pub mod converge;
pub mod draft;
mod error;
mod experiment;
pub mod explore;
mod fork;
pub mod improve;
pub mod shrink;

pub use error::LabError;
pub(crate) use experiment::ExperimentFolder;
pub use experiment::{Experiment, Probe, Question, object_of};
pub use fork::Fork;
