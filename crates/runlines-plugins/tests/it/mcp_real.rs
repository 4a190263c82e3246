//! Servers made with the official SDKs.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::future::join_all;
use runlines_agent::{Agent, AgentEvent, Fatal, Model, Sink, ToolProvider};
use runlines_core::suite::McpTransport;
use runlines_core::{Message, Part, Role, ToolCall};
use runlines_llm::{Reply, Request};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::{TestAgent, assert_mentions, fixture, soon, stdio, until, variable};

/// Keeps the progress of a call that an agent makes.
#[derive(Default)]
struct Progress(Mutex<Vec<String>>);

#[async_trait]
impl Sink for Progress {
    async fn emit(&self, _: AgentEvent<'_>) -> Result<(), Fatal> {
        Ok(())
    }

    fn progress(&self, _: &ToolCall, message: &str) {
        self.0.lock().unwrap().push(message.into());
    }
}

#[async_trait]
impl Model for Progress {
    async fn reply(&self, _: Request<'_>) -> Result<Reply, Fatal> {
        Err("the turn has no step left".into())
    }
}

impl Progress {
    async fn of_call(&self, test_agent: &TestAgent, tool: &str, arguments: Value) -> Vec<String> {
        let call = ToolCall { id: "1".into(), name: tool.into(), arguments: arguments.to_string() };
        let mut messages = vec![Message::new(Role::Assistant, vec![Part::ToolCall(call)])];
        let providers: [Arc<dyn ToolProvider>; 1] = [Arc::new(test_agent.plugins.clone())];
        Agent::new(self, &providers, 1).run(&mut messages, self).await.unwrap();
        self.0.lock().unwrap().clone()
    }
}

/// Starts a server that prints its port first.
async fn listening(command: &mut Command) -> (Child, String) {
    command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut server = command.spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    loop {
        let line = soon(lines.next_line()).await.unwrap().unwrap();
        if line.parse::<u16>().is_ok() {
            return (server, line);
        }
    }
}

fn remote(transport: &str, port: &str) -> McpTransport {
    let (url, headers) = (|path| format!("http://127.0.0.1:{port}/{path}"), [].into());
    match transport {
        "sse" => McpTransport::Sse { url: url("sse"), headers },
        _ => McpTransport::StreamableHttp { url: url("mcp"), headers },
    }
}

async fn check_tools(test_agent: &TestAgent) {
    let schema = test_agent.tool("ship").await.unwrap().spec.parameters;
    assert_eq!(schema["$defs"]["Address"]["properties"]["floors"]["items"]["type"], "integer");
    let order = json!({"to": {"city": "Łódź", "floors": [1, 2]}, "region": " śląsk"});
    assert_eq!(test_agent.call("ship", order).await.unwrap(), "Łódź [1, 2]  śląsk");
    assert_mentions(test_agent.call("fail", json!({})).await.unwrap_err(), "out of stock");
    assert_eq!(
        Progress::default().of_call(test_agent, "count", json!({})).await,
        ["1 of 2", "2 of 2"]
    );

    let meet = |number| test_agent.call("meet", json!({"number": number, "party": 50}));
    let numbers: Vec<_> = (0..50).map(|number| Ok(number.to_string())).collect();
    assert_eq!(join_all((0..50).map(meet)).await, numbers);

    let progress = Progress::default();
    tokio::select! {
        _ = progress.of_call(test_agent, "hang", json!({})) => panic!("it never answers"),
        () = until(async || !progress.0.lock().unwrap().is_empty()) => {}
    }
    assert_eq!(test_agent.call("await_cancel", json!({})).await.unwrap(), "cancelled");
}

async fn check_sdk(python: &str, transport: &str, protocol: &str) {
    let (test_agent, python, script) =
        (TestAgent::new(), variable(python), fixture("sdk_server.py"));
    let serve =
        async |port: &str| listening(Command::new(&python).args([&script, transport, port])).await;
    let server = if transport == "stdio" { None } else { Some(serve("0").await) };
    let local = || stdio(&python, &[&script, "stdio"], &[]);
    let info = test_agent
        .mcp(server.as_ref().map_or_else(local, |(_, port)| remote(transport, port)))
        .await;
    assert_eq!(info.unwrap().protocol.unwrap(), protocol);
    soon(check_tools(&test_agent)).await;
    test_agent.call("grow", json!({})).await.unwrap();
    until(async || test_agent.tool("grown").await.is_some()).await;

    let died = soon(test_agent.call("die", json!({}))).await.unwrap_err();
    assert_mentions(died, "the call failed in the plugin shop");
    let mut restarted = None;
    if let Some((mut dead, port)) = server {
        dead.wait().await.unwrap();
        restarted = Some(serve(&port).await);
    }
    assert_eq!(test_agent.call("count", json!({})).await.unwrap(), "counted");
    // Restarted between calls, it has forgotten the session and no call may fail.
    if let Some((mut server, port)) = restarted {
        server.kill().await.unwrap();
        let _server = serve(&port).await;
        assert_eq!(test_agent.call("count", json!({})).await.unwrap(), "counted");
    }
    test_agent.plugins.close().await;
}

macro_rules! sdk_tests {
    ($($name:ident: $python:literal, $transport:literal, $protocol:literal;)*) => {$(
        #[tokio::test]
        #[ignore = "needs the Python MCP SDK"]
        async fn $name() {
            check_sdk($python, $transport, $protocol).await;
        }
    )*};
}

sdk_tests! {
    old_sdk_over_stdio: "RUNLINES_TEST_OLD_MCP_PYTHON", "stdio", "2025-11-25";
    old_sdk_over_http: "RUNLINES_TEST_OLD_MCP_PYTHON", "http", "2025-11-25";
    old_sdk_over_sse: "RUNLINES_TEST_OLD_MCP_PYTHON", "sse", "2025-11-25";
    new_sdk_over_stdio: "RUNLINES_TEST_PYTHON", "stdio", "2026-07-28";
    new_sdk_over_http: "RUNLINES_TEST_PYTHON", "http", "2026-07-28";
    new_sdk_over_sse: "RUNLINES_TEST_PYTHON", "sse", "2026-07-28";
}

#[tokio::test]
#[ignore = "needs RUNLINES_TEST_PYTHON"]
async fn a_slow_start_does_not_hide_the_new_protocol() {
    let (python, script) = (variable("RUNLINES_TEST_PYTHON"), fixture("sdk_server.py"));
    let slow = stdio("sh", &["-c", r#"sleep 3; exec "$0" "$1" stdio"#, &python, &script], &[]);
    assert_eq!(TestAgent::new().mcp(slow).await.unwrap().protocol.unwrap(), "2026-07-28");
}

/// The server would listen on every interface, at a fixed port.
const ON_LOOPBACK: &str = "data:text/javascript,import net from 'node:net';\
    const listen = net.Server.prototype.listen;\
    net.Server.prototype.listen = function () {\
      return listen.call(this, 0, '127.0.0.1', () => console.log(String(this.address().port)));\
    };";

async fn check_everything(transport: McpTransport) {
    let test_agent = TestAgent::new();
    test_agent.mcp(transport).await.unwrap();
    assert_mentions(test_agent.call("echo", json!({"message": "héllo"})).await.unwrap(), "héllo");
    assert_mentions(test_agent.call("get-sum", json!({"a": 19, "b": 23})).await.unwrap(), "42");
    test_agent.call("get-sum", json!({"a": "x"})).await.unwrap_err();
    assert_mentions(
        test_agent.call("get-tiny-image", json!({})).await.unwrap(),
        "[image image/png]",
    );
    let (tool, slowly) = ("trigger-long-running-operation", json!({"duration": 0.1, "steps": 2}));
    assert_eq!(Progress::default().of_call(&test_agent, tool, slowly).await, ["1 of 2", "2 of 2"]);
    test_agent.plugins.close().await;
}

#[tokio::test]
#[ignore = "needs RUNLINES_TEST_NODE_DIR"]
async fn the_everything_server_works_over_every_transport() {
    let package = "node_modules/@modelcontextprotocol/server-everything";
    let script = format!("{}/{package}/dist/index.js", variable("RUNLINES_TEST_NODE_DIR"));
    soon(check_everything(stdio("node", &[&script, "stdio"], &[]))).await;
    for transport in ["streamableHttp", "sse"] {
        let args = ["--import", ON_LOOPBACK, &script, transport];
        let (_server, port) = listening(Command::new("node").args(args)).await;
        soon(check_everything(remote(transport, &port))).await;
        // A bare `url` may turn out to be the legacy transport.
        if let McpTransport::Sse { url, headers } = remote(transport, &port) {
            soon(check_everything(McpTransport::StreamableHttp { url, headers })).await;
        }
    }
}
