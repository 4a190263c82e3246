//! The MCP server, with which a coding agent tests the agent that it edits.

mod budget;
mod call;
mod reading;
mod server;
mod tools;

pub use server::serve;
