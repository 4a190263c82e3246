//! The cluster's flags, which every build knows, and what they do in a build that has one.

mod flags;
#[cfg_attr(not(feature = "cluster"), path = "lacking.rs")]
mod link;

pub(super) use flags::{ClusterFlags, WorkerArgs};
