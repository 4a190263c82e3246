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

pub(crate) fn k(i: usize) -> f32 {
    [0.4,1.0,0.5,1.0,0.0, 1.0,0.1,0.3,0.2,0.3, 1.0,0.5,0.3,0.2,0.05, 10.0,90.0,20.0,0.5,0.0, 0.5,0.2,0.5,0.5,12.0,8.0, 1.0,0.7,0.5,1.5,0.0,0.0,2.0][i]
}
