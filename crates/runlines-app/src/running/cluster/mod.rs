//! The cluster's options, which every build knows, and what they do in a build that has one.

#[cfg_attr(not(feature = "cluster"), path = "unavailable.rs")]
mod connection;
mod options;

pub use connection::work_for_cluster;
pub use options::{ClusterOptions, USUAL_QUEUE};
