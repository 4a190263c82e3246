use runlines_core::suite::McpTransport;
use runlines_plugins::Notice;
use serde_json::{Value, json};

use crate::support::{TestAgent, assert_mentions, fixture, is_running, soon, source, stdio, until};

fn early(on_unknown: &str) -> McpTransport {
    let args = [&fixture("early_server.py"), on_unknown, "${COLOUR:-blue}"];
    stdio("python3", &args, &[("SHOP_TOKEN", "${MINE}")])
}

fn test_agent() -> TestAgent {
    TestAgent::with(&[("MINE", "open-sesame-1")])
}

async fn answer(test_agent: &TestAgent, tool: &str) -> Value {
    serde_json::from_str(&soon(test_agent.call(tool, json!({}))).await.unwrap()).unwrap()
}

#[tokio::test]
async fn the_handshake_is_found_however_a_server_takes_the_probe() {
    for on_unknown in ["refuse", "crash", "ignore"] {
        let info = test_agent().mcp(early(on_unknown)).await.unwrap();
        assert_eq!(info.protocol.unwrap(), "2024-11-05");
        assert_eq!(info.tools, ["pids", "setting", "die", "ask", "deep"], "three pages");
    }
}

#[tokio::test]
async fn settings_are_expanded_and_the_servers_own_requests_are_answered() {
    assert_mentions(TestAgent::new().mcp(early("refuse")).await.unwrap_err(), "MINE is not set");
    let test_agent = test_agent();
    test_agent.mcp(early("refuse")).await.unwrap();
    assert_eq!(answer(&test_agent, "setting").await, json!(["open-sesame-1", "blue"]));
    let replies = answer(&test_agent, "ask").await;
    assert_eq!((&replies[0]["result"], &replies[1]["error"]["code"]), (&json!({}), &json!(-32601)));
    assert_mentions(soon(test_agent.call("deep", json!({}))).await.unwrap_err(), "cannot be read");
}

#[tokio::test]
async fn a_dead_server_is_restarted_and_leaves_no_child() {
    let test_agent = test_agent();
    test_agent.mcp(early("refuse")).await.unwrap();
    let first = answer(&test_agent, "pids").await;
    assert!(is_running(&first[1]));
    assert_mentions(
        test_agent.call("die", json!({})).await.unwrap_err(),
        "crashed holding [secret:MINE:",
    );
    let second = answer(&test_agent, "pids").await;
    assert_ne!(first[0], second[0]);
    drop(test_agent);
    until(async || ![&first[1], &second[0], &second[1]].into_iter().any(is_running)).await;
}

#[tokio::test]
async fn tools_get_a_prefix_when_asked_or_when_their_names_are_taken() {
    let test_agent = test_agent();
    for (name, prefix, first) in
        [("a", true, "mcp_a_pids"), ("b", false, "pids"), ("c", false, "mcp_c_pids")]
    {
        let info = test_agent.plugins.load(source(name, early("refuse"), prefix)).await.unwrap();
        assert_eq!(info.tools[0], first);
    }
    assert_eq!(answer(&test_agent, "mcp_c_setting").await[1], "blue");
}

#[tokio::test]
async fn saving_a_servers_script_reloads_it() {
    let (test_agent, script) =
        (test_agent(), std::fs::read_to_string(fixture("early_server.py")).unwrap());
    test_agent.write("server.py", &script);
    test_agent.mcp(stdio("python3", &["server.py", "refuse"], &[])).await.unwrap();
    let mut changes = test_agent.plugins.changes();
    test_agent.plugins.watch();
    test_agent.write("server.py", &script.replace("deep", "deeper"));
    assert_eq!(soon(changes.recv()).await.unwrap(), Notice::Loaded { name: "shop".into() });
    assert!(test_agent.tool("deeper").await.is_some());
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let missing = test_agent().mcp(stdio("no-such-server", &[], &[])).await.unwrap_err();
    assert_mentions(missing, "cannot load the plugin shop: cannot start `no-such-server`");
    let failing = test_agent().mcp(stdio("sh", &["-c", "echo no database >&2; exit 2"], &[])).await;
    assert_mentions(failing.unwrap_err(), "(exit status: 2)\nno database");
}
