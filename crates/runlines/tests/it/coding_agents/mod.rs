mod files;
mod mcp;

pub(crate) use mcp::Client;
