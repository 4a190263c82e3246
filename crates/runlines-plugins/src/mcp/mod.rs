//! The Model Context Protocol: its two generations, its tools, and files that list servers.

mod connect;
mod content;
mod dialect;
mod servers_file;
mod tools;

pub(crate) use connect::{connect, script_files};
pub(crate) use dialect::{Dialect, Peer};
pub use servers_file::read_mcp_servers;
pub(crate) use tools::RemoteTool;
