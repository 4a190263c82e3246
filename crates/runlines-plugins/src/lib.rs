//! Tools and hooks that live in other processes: MCP servers and the user's Python code.

mod host;
mod mcp;
mod python;
mod rpc;

pub use host::{Notice, PluginError, PluginInfo, Plugins, Source};
pub use mcp::read_mcp_servers;
pub use python::FlatMessage;
