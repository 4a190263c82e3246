//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod gate;
mod getting_started;
mod import;
mod otlp;
mod regrade;
mod support;
