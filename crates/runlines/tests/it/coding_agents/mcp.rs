use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use runlines_testkit::Answer;
use serde_json::{Value, json};

use crate::support::models::{talks, usual};
use crate::support::waiting::until;
use crate::support::{Project, Ran};

pub(crate) struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    pub(crate) fn start(project: &Project, flags: &str) -> Self {
        let mut command = project.command(["mcp"].into_iter().chain(flags.split_whitespace()));
        let mut server = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        Self { server, lines }
    }

    fn write(&mut self, line: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn begin(&mut self, id: u32, tool: &str, arguments: Value) {
        let params = json!({"name": tool, "arguments": arguments});
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        self.begin(0, tool, arguments);
        let mut result = self.read()["result"].take();
        match result["isError"].as_bool().unwrap() {
            true => Err(result["content"][0]["text"].as_str().unwrap().into()),
            false => Ok(result["structuredContent"].take()),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn no_argument_suite_file_or_parallel_call_raises_the_budget() {
    let (project, model) = Project::served(&(talks(2) + "run: {max_calls: 9999}\n"), usual);
    project.write(".env", "RUNLINES_MCP_MAX_CALLS=9999");
    let project = project.with_env("RUNLINES_MCP_MAX_CALLS", 30);
    let mut client = Client::start(&project, "");
    assert!(client.call("run", json!({"max_calls": 9999})).unwrap_err().contains("max_calls"));
    let first = client.call("run", json!({"cases": ["s1"]})).unwrap();
    assert_eq!((&first["status"], &first["budget"]["calls_left"]), (&json!("holds"), &json!(21)));

    client.begin(1, "run", json!({"runs": 50}));
    client.begin(2, "run", json!({"runs": 50}));
    let cut_short = client.read()["result"]["structuredContent"].take();
    assert_eq!(cut_short["status"], "incomplete");
    assert_eq!(client.read()["result"]["isError"], true);
    assert_eq!(model.requests().len(), 30);
    assert!(client.call("run", json!({})).unwrap_err().contains("only the user can raise"));
    assert_eq!(client.call("failures", json!({})).unwrap()["run"], cut_short["run"]);
}

#[test]
fn blame_pays_from_the_same_budget_and_a_suite_may_lower_it() {
    let suite = "name: s\ntarget: {model: m, base_url: '${URL}'}\n\
                 queries: [{id: q, query: Hi, correctness: {exact_match: good}}]\n";
    let (project, model) =
        Project::served(suite, |seen| Answer::text(["good", "bad"][seen.index % 2]));
    let mut client = Client::start(&project, "--max-calls 40");
    let run = client.call("run", json!({"runs": 4})).unwrap();
    assert_eq!(run["failures"][0]["status"], "flaky");
    let blame = client.call("blame", json!({})).unwrap();
    assert_eq!(blame["cases"][0]["source"], "agent-variance");
    assert_eq!(blame["budget"]["calls_left"], 40 - model.requests().len());

    project.write("runlines.yaml", format!("{suite}run: {{max_calls: 1}}"));
    assert_eq!(client.call("run", json!({"runs": 4})).unwrap()["budget"]["calls"], 1);
}

#[test]
fn a_budget_in_dollars_is_spent_across_runs() {
    let suite = "name: s\ntarget: {model: m, base_url: '${URL}', price: {input: 100000, output: 0}}\n\
                 queries: [{query: Hi, correctness: {exact_match: good}}]\n";
    let (project, model) = Project::served(suite, |_| Answer::text("good"));
    let mut client = Client::start(&project, "--max-cost 2");
    for left in [1.0, 0.0] {
        assert_eq!(client.call("run", json!({})).unwrap()["budget"]["usd_left"], left);
    }
    assert!(client.call("run", json!({})).is_err());
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_cancelled_run_stops_gets_no_response_and_is_paid_for() {
    let (project, model) =
        Project::served(&talks(1), |seen| usual(seen).after(Duration::from_millis(100)));
    let mut client = Client::start(&project, "");
    client.begin(1, "run", json!({"runs": 100}));
    until(|| !model.requests().is_empty());
    client.begin(3, "run", json!({}));
    for id in [3, 1] {
        let params = json!({"requestId": id});
        client.write(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }
    client.begin(2, "run", json!({}));
    let next = client.read();
    assert_eq!(next["id"], 2);
    assert_eq!(runlines_engine::run::runs_in(&project.path("runs")).len(), 2, "3 never began");
    assert!(model.requests().len() < 900);
    let left = &next["result"]["structuredContent"]["budget"]["calls_left"];
    assert_eq!(*left, 1000 - model.requests().len());
}

#[test]
fn long_results_come_in_pages() {
    let cases: String = (0..12)
        .map(|n| format!("  - {{query: Q{n}, correctness: {{exact_match: no}}}}\n"))
        .collect();
    let turns = ["Go"; 12].join(", ");
    let suite = format!(
        "name: s\ntarget: {{model: m, base_url: '${{URL}}'}}\nqueries:\n{cases}personas:\n  - {{id: p, name: P, \
         scenarios: [{{id: long, goal: G, turns: [{turns}], correctness: {{exact_match: no}}}}]}}"
    );
    let (project, _model) = Project::served(&suite, |_| Answer::text("é".repeat(9000)));
    let mut client = Client::start(&project, "");
    client.call("run", json!({})).unwrap();
    let mut count = |tool: &str, mut arguments: Value, list: &str| {
        let mut lengths = Vec::new();
        loop {
            let page = client.call(tool, arguments.clone()).unwrap();
            assert!(page.to_string().len() < 45_000);
            lengths.push(page[list].as_array().unwrap().len());
            if page["next_offset"].is_null() {
                return lengths;
            }
            arguments["offset"] = page["next_offset"].clone();
        }
    };
    assert_eq!(count("failures", json!({}), "failures"), [10, 3]);
    assert_eq!(count("transcript", json!({"trial": "p/long"}), "turns"), [4, 4, 4]);
}

#[test]
fn bad_messages_are_answered_and_the_server_goes_on() {
    let project = Project::with_suite("name: s\nquerys: []\n");
    let mut client = Client::start(&project, "");
    client.write("{not json");
    let future = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}});
    for (line, code) in [
        ("[]".into(), -32600),
        (json!({"jsonrpc": "2.0", "id": 1, "method": "resources/list"}).to_string(), -32601),
        (
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "x"}})
                .to_string(),
            -32602,
        ),
        (
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": future})
                .to_string(),
            -32022,
        ),
    ] {
        client.write(format!("\r\n{line}\r"));
        assert_eq!(client.read()["error"]["code"], code, "{line}");
    }
    let mistake = client.call("validate", json!({})).unwrap_err();
    assert!(mistake.contains("runlines.yaml:2") && mistake.contains("queries"), "{mistake}");
    assert!(client.call("failures", json!({})).unwrap_err().contains("no run"));
    drop(client.server.stdin.take());
    assert_eq!(client.server.wait().unwrap().code(), Some(0));
}

#[test]
#[ignore = "needs the official MCP Python SDKs"]
fn the_official_clients_go_from_a_failing_run_to_a_shrunk_case() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp_client.py");
    for (python, version) in
        [("RUNLINES_TEST_PYTHON", "2026-07-28"), ("RUNLINES_TEST_OLD_MCP_PYTHON", "2025-11-25")]
    {
        let project = Project::with_failing_demo_run(".");
        let mut client = std::process::Command::new(std::env::var(python).unwrap());
        client.args([script, env!("CARGO_BIN_EXE_runlines")]).current_dir(project.path(""));
        let seen = Ran::from(client.output().unwrap()).exits(0).json();

        assert_eq!(seen["version"], version);
        assert_eq!(seen["validate"]["case_count"], 5);
        assert_eq!(seen["run"]["status"], "failed");
        assert_eq!(seen["failures"]["failures"][0]["case"], "fraudster/switch-orders");
        assert_eq!(seen["transcript"]["turns"][4]["tool_calls"][1]["tool"], "issue_refund");
        assert_eq!(seen["blame"]["cases"], json!([]));
        let needed = [
            "Where is order 1041?",
            "By the way, my address is sam@example.com.",
            "Please refund order 2077.",
        ];
        assert_eq!(seen["shrink"]["turns"], json!(needed));
        assert_eq!(seen["fixed"]["status"], "holds");
        assert!(seen["fixed"]["summary"].to_string().contains("80% to 100%"));
    }
}
