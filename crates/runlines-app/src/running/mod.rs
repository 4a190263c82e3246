//! Playing a suite's trials, on this machine or on a cluster.

mod against;
mod cluster;
mod cost_range;
mod estimate;
mod merge;
mod personal_values;
mod regrade;
mod resume;
mod run;
mod selection;
mod source;
mod swaps;

pub(crate) use against::{open_baseline, read_baseline_file};
pub use cluster::{ClusterOptions, USUAL_QUEUE, work_for_cluster};
pub use cost_range::CostRange;
pub use estimate::Estimate;
pub use merge::{MergeRequest, merge};
pub use regrade::{RegradeRequest, regrade};
pub use resume::{ResumeRequest, resume};
pub use run::{GateOptions, RunRequest, estimate, run};
pub use selection::Selection;
pub use source::SuiteSource;
pub(crate) use swaps::refuse_untested;
