#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod ending;
mod functions;
mod hooks;
mod mcp_http;
mod mcp_real;
mod mcp_rmcp;
mod mcp_stdio;
mod servers_file;
mod support;
mod swapping;
