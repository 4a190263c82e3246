use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use runlines_core::suite::{McpServer, McpTransport};
use runlines_core::text::text_of;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::PluginError;

/// Other programs read the same file, so keys that are theirs are passed over.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type", alias = "transport")]
    kind: Option<String>,
    command: Option<String>,
    args: Option<Vec<Value>>,
    env: Option<Map<String, Value>>,
    cwd: Option<PathBuf>,
    url: Option<String>,
    headers: Option<Map<String, Value>>,
    enabled: Option<bool>,
    disabled: Option<bool>,
    per_trial: Option<bool>,
}

/// The enabled servers of an `mcp_servers.json`. A file that does not exist lists none.
pub fn read_mcp_servers(path: &Path) -> Result<Vec<McpServer>, PluginError> {
    let problem = |reason| PluginError::ServersFile { path: path.to_owned(), reason };
    match std::fs::read(path) {
        Ok(bytes) => parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(problem),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(problem(error.to_string())),
    }
}

fn parse(text: &str) -> Result<Vec<McpServer>, String> {
    let file: Value = serde_json::from_str(text).map_err(|e| format!("it is not JSON: {e}"))?;
    let entries = file.get("mcpServers").or(file.get("servers")).and_then(Value::as_object);
    let entries = entries.ok_or(
        "it has no `mcpServers` object\n\
         hint: write {\"mcpServers\": {\"NAME\": {\"command\": \"...\", \"args\": []}}}",
    )?;
    let read = |(name, entry): (&String, &Value)| {
        let entry = Entry::deserialize(entry).map_err(|error| error.to_string());
        let server = entry.and_then(|entry| entry.into_server(name));
        server.map_err(|reason| format!("server {name:?}: {reason}")).transpose()
    };
    entries.iter().filter_map(read).collect()
}

impl Entry {
    fn into_server(self, name: &str) -> Result<Option<McpServer>, String> {
        if self.enabled == Some(false) || self.disabled == Some(true) {
            return Ok(None);
        }
        let url = self.url.filter(|url| !url.is_empty());
        let kind = self.kind.as_deref().unwrap_or(if url.is_some() { "http" } else { "stdio" });
        let (url, headers) = (url.ok_or("it needs a `url`"), texts(self.headers));
        let transport = match kind.to_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" => McpTransport::Stdio {
                command: self.command.ok_or("it needs a `command` or a `url`")?,
                args: self.args.iter().flatten().map(text_of).collect(),
                env: texts(self.env),
                cwd: self.cwd,
            },
            "http" | "streamablehttp" => McpTransport::StreamableHttp { url: url?, headers },
            "sse" => McpTransport::Sse { url: url?, headers },
            _ => return Err(format!("the type {kind:?} is not one of stdio, http and sse")),
        };
        Ok(Some(McpServer {
            name: name.into(),
            transport,
            per_trial: self.per_trial == Some(true),
        }))
    }
}

/// People write a port as a number.
fn texts(values: Option<Map<String, Value>>) -> BTreeMap<String, String> {
    values.into_iter().flatten().map(|(name, value)| (name, text_of(&value))).collect()
}
