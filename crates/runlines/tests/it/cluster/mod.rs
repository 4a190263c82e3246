//! Real Temporal and PostgreSQL servers, which each test starts on loopback.

mod access;
mod faults;
mod limits;
mod servers;
mod stopping;
