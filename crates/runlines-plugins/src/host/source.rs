use std::fmt;

use runlines_core::env::{Env, Secrets, names_a_secret, referenced_variables};
use runlines_core::suite::{McpServer, McpTransport};

/// Where a plugin comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `file.py`, `file.py:object`, `module`, `module:object` or `module.object`.
    Python(String),
    /// With `prefix`, its tools are named `mcp_SERVER_TOOL`.
    Mcp { server: McpServer, prefix: bool },
}

impl Source {
    /// What it is called before it has loaded.
    pub(super) fn label(&self) -> &str {
        match self {
            Self::Python(reference) => reference,
            Self::Mcp { server, .. } => &server.name,
        }
    }

    /// What its errors must not show: the environment's keys, and those in its own settings.
    pub(super) fn secrets(&self, env: &Env) -> Secrets {
        let Self::Mcp { server, .. } = self else { return env.secrets([]) };
        let (McpTransport::Stdio { env: settings, .. }
        | McpTransport::StreamableHttp { headers: settings, .. }
        | McpTransport::Sse { headers: settings, .. }) = &server.transport;
        let (url, are_headers) = match &server.transport {
            McpTransport::Stdio { .. } => ("", false),
            McpTransport::StreamableHttp { url, .. } | McpTransport::Sse { url, .. } => {
                (&**url, true)
            }
        };
        let secret = settings.iter().filter(|(name, _)| are_headers || names_a_secret(name));
        env.secrets(secret.map(|(_, value)| &**value).chain([url]).flat_map(referenced_variables))
    }
}

/// Arguments, paths and queries may contain keys, so only the program or the host is shown.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let transport = match self {
            Self::Python(reference) => return f.write_str(reference),
            Self::Mcp { server, .. } => &server.transport,
        };
        match transport {
            McpTransport::Stdio { command, .. } => write!(f, "MCP server run by {command}"),
            McpTransport::StreamableHttp { url, .. } | McpTransport::Sse { url, .. } => {
                match reqwest::Url::parse(url) {
                    Ok(url) => write!(f, "MCP server at {}", url.origin().ascii_serialization()),
                    Err(_) => f.write_str("MCP server over HTTP"),
                }
            }
        }
    }
}
