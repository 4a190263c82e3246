//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod baselines;
mod capture;
mod conversations;
mod gate;
mod agent;
mod getting_started;
mod import;
mod otlp;
mod outputs;
mod regrade;
mod sdk_agents;
mod support;
mod targets;
