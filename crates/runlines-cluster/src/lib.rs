//! Plays a run's trials on other machines.
//!
//! The client hands the trials that a run owes to PostgreSQL as a *round*, and starts a Temporal
//! workflow with an activity for each. Workers write the trials' events to PostgreSQL, and the
//! client copies them into the run's own journal. A round that is copied whole is deleted.
#![cfg(feature = "temporal")]

mod client;
mod connection;
mod error;
mod store;
mod worker;
mod workflow;

pub use client::Dispatcher;
pub use connection::{Cluster, Place};
pub use error::ClusterError;
pub use worker::work;

/// Says something to whoever watches this process.
pub type Notify = fn(&str);
