//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod agent;
mod audits;
mod baselines;
mod blame;
mod capture;
mod checks;
#[cfg(all(unix, feature = "cluster"))]
mod cluster;
mod coding_agents;
mod console;
mod conversations;
mod events;
mod evidence;
mod explore;
mod fixing;
mod front_ends;
mod gate;
mod gate_rules;
mod generate;
mod getting_started;
mod github;
mod import;
mod import_evidence;
mod improving;
mod limits;
mod logging;
mod manual;
mod money;
mod otlp;
mod outputs;
mod pages;
mod personal_data;
#[cfg(unix)]
mod protocol_servers;
mod regrade;
mod rules;
mod sdk_agents;
mod sdk_capture;
mod secrets;
mod shards;
mod snapshots;
mod support;
mod targets;
mod variants;
