use runlines_core::suite::{McpServer, McpTransport};
use runlines_plugins::{PluginError, read_mcp_servers};

use crate::support::{assert_mentions, stdio};

const SERVERS: &str = r#"{"mcpServers": {
  "local": {"command": "node", "args": ["s.js", 1], "env": {"PORT": 80}, "url": null, "theirs": 1},
  "off": {"command": "x", "enabled": false},
  "remote": {"url": "${URL}", "per_trial": true},
  "old": {"type": "SSE", "url": "u"}
}}"#;

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<McpServer>, PluginError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_mcp_servers(file.path())
}

#[test]
fn servers_are_read_in_order_however_the_file_was_saved() {
    let server =
        |name: &str, transport, per_trial| McpServer { name: name.into(), transport, per_trial };
    let expected = [
        server("local", stdio("node", &["s.js", "1"], &[("PORT", "80")]), false),
        server(
            "remote",
            McpTransport::StreamableHttp { url: "${URL}".into(), headers: [].into() },
            true,
        ),
        server("old", McpTransport::Sse { url: "u".into(), headers: [].into() }, false),
    ];
    let windows = format!("\u{feff}{}", SERVERS.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [SERVERS.into(), SERVERS.replace("mcpS", "s").into(), windows.into(), wide] {
        assert_eq!(read(bytes).unwrap(), expected);
    }
}

#[test]
fn a_missing_file_lists_none_and_a_bad_one_says_why() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(read_mcp_servers(&dir.path().join("mcp_servers.json")), Ok(vec![]));
    for (text, reason) in [
        ("{\n,}", "at line 2"),
        (r#"{"a": {"command": "x"}}"#, "no `mcpServers` object"),
        (
            r#"{"mcpServers": {"a": {"comand": "x"}}}"#,
            "server \"a\": it needs a `command` or a `url`",
        ),
        (r#"{"mcpServers": {"a": {"type": "ws"}}}"#, "not one of stdio, http and sse"),
        (r#"{"mcpServers": {"a": {"command": "x", "args": "-y"}}}"#, "expected a sequence"),
    ] {
        assert_mentions(read(text).unwrap_err(), reason);
    }
}
