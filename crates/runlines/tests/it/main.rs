//! Tests of the real binary, as its users run it.
#![allow(clippy::unwrap_used)]

mod getting_started;
mod support;
