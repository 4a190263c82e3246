//! `runlines mcp`: the tools with which a coding agent tests the agent that it edits.

mod allowance;
mod command;
mod experiments;
mod job;
mod protocol;
mod reading;
mod running;
mod tools;

pub(super) use command::Args;
