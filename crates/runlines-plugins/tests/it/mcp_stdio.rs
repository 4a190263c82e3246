use runlines_core::suite::McpTransport;
use runlines_plugins::Notice;
use serde_json::{Value, json};

use crate::support::{
    PluginFixture, assert_mentions, fixture, is_running, soon, source, stdio, until,
};

fn early(on_unknown: &str) -> McpTransport {
    let args = [&fixture("early_server.py"), on_unknown, "${COLOUR:-blue}"];
    stdio("python3", &args, &[("SHOP_TOKEN", "${MINE}")])
}

fn fixture() -> PluginFixture {
    PluginFixture::with(&[("MINE", "open-sesame-1")])
}

async fn answer(fixture: &PluginFixture, tool: &str) -> Value {
    serde_json::from_str(&soon(fixture.call(tool, json!({}))).await.unwrap()).unwrap()
}

#[tokio::test]
async fn the_handshake_is_found_however_a_server_takes_the_probe() {
    for on_unknown in ["refuse", "crash", "ignore"] {
        let info = fixture().mcp(early(on_unknown)).await.unwrap();
        assert_eq!(info.protocol.unwrap(), "2024-11-05");
        assert_eq!(info.tools, ["pids", "setting", "die", "ask", "deep"], "three pages");
    }
}

#[tokio::test]
async fn settings_are_expanded_and_the_servers_own_requests_are_answered() {
    assert_mentions(
        PluginFixture::new().mcp(early("refuse")).await.unwrap_err(),
        "MINE is not set",
    );
    let fixture = fixture();
    fixture.mcp(early("refuse")).await.unwrap();
    assert_eq!(answer(&fixture, "setting").await, json!(["open-sesame-1", "blue"]));
    let replies = answer(&fixture, "ask").await;
    assert_eq!((&replies[0]["result"], &replies[1]["error"]["code"]), (&json!({}), &json!(-32601)));
    assert_mentions(soon(fixture.call("deep", json!({}))).await.unwrap_err(), "cannot be read");
}

#[tokio::test]
async fn a_dead_server_is_restarted_and_leaves_no_child() {
    let fixture = fixture();
    fixture.mcp(early("refuse")).await.unwrap();
    let first = answer(&fixture, "pids").await;
    assert!(is_running(&first[1]));
    assert_mentions(
        fixture.call("die", json!({})).await.unwrap_err(),
        "crashed holding [secret:MINE:",
    );
    let second = answer(&fixture, "pids").await;
    assert_ne!(first[0], second[0]);
    drop(fixture);
    until(async || ![&first[1], &second[0], &second[1]].into_iter().any(is_running)).await;
}

#[tokio::test]
async fn tools_get_a_prefix_when_asked_or_when_their_names_are_taken() {
    let fixture = fixture();
    for (name, prefix, first) in
        [("a", true, "mcp_a_pids"), ("b", false, "pids"), ("c", false, "mcp_c_pids")]
    {
        let info = fixture.plugins.load(source(name, early("refuse"), prefix)).await.unwrap();
        assert_eq!(info.tools[0], first);
    }
    assert_eq!(answer(&fixture, "mcp_c_setting").await[1], "blue");
}

#[tokio::test]
async fn saving_a_servers_script_reloads_it() {
    let (fixture, script) =
        (fixture(), std::fs::read_to_string(fixture("early_server.py")).unwrap());
    fixture.write("server.py", &script);
    fixture.mcp(stdio("python3", &["server.py", "refuse"], &[])).await.unwrap();
    let mut changes = fixture.plugins.changes();
    fixture.plugins.watch();
    fixture.write("server.py", &script.replace("deep", "deeper"));
    assert_eq!(soon(changes.recv()).await.unwrap(), Notice::Loaded { name: "shop".into() });
    assert!(fixture.tool("deeper").await.is_some());
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let missing = fixture().mcp(stdio("no-such-server", &[], &[])).await.unwrap_err();
    assert_mentions(missing, "cannot load the plugin shop: cannot start `no-such-server`");
    let failing = fixture().mcp(stdio("sh", &["-c", "echo no database >&2; exit 2"], &[])).await;
    assert_mentions(failing.unwrap_err(), "(exit status: 2)\nno database");
}
