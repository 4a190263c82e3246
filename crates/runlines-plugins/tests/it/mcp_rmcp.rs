//! Why the MCP client is not rmcp's: it fails with servers that `mcp_stdio` shows to work with ours.

use std::process::Stdio;

use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientLifecycleMode, RoleClient, RunningService, serve_client_with_lifecycle};

use crate::support::{fixture, soon};

async fn connect(lifecycle: ClientLifecycleMode) -> Option<RunningService<RoleClient, ()>> {
    let mut command = tokio::process::Command::new("python3");
    command.args([&fixture("early_server.py"), "crash"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());

    soon(serve_client_with_lifecycle((), pipes, lifecycle)).await.ok()
}

#[tokio::test]
async fn rmcp_loses_a_server_that_crashes_on_the_probe_and_tools_that_have_no_schema() {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    let probing = ClientLifecycleMode::Auto { preferred_versions, legacy_version: None };
    assert!(connect(probing).await.is_none());
    let client =
        connect(ClientLifecycleMode::Initialize).await.expect("the handshake itself works");
    assert!(soon(client.list_all_tools()).await.is_err());
}
