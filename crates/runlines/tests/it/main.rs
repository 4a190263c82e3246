//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod conversations;
mod gate;
mod getting_started;
mod import;
mod otlp;
mod outputs;
mod regrade;
mod support;
mod targets;
