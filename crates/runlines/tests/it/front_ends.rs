//! The command line, the MCP server, Rust and Python all go through `runlines-app`.

use std::process::Command;

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::coding_agents::Client;
use crate::support::{Project, Ran};

const SUITE: &str = "
name: shop
target: {model: m, base_url: URL, price: {input: 1, output: 2}}
run: {count: 2, parallelism: 1}
queries:
  - {id: passes, query: Hours?, correctness: {expected_in_answer: [nine]}}
  - {id: fails, query: Refund?, correctness: {not_in_answer: [nine]}}
  - {id: breaks, query: Crash, correctness: {expected_in_answer: [nine]}}
scenarios:
  - {id: talk, turns: [Hi, Hours?], correctness: {expected_in_answer: [nine]}}
";
const PYTHON: &str = "import json, runlines; print(json.dumps(runlines.run().report))";

/// Without what differs between any two runs: their names, folders and times.
fn comparable(mut document: Value) -> Value {
    let varies = |key: &str| {
        ["run_id", "run_dir", "transcript"].contains(&key)
            || ["_at", "_ms", "_seconds"].iter().any(|ending| key.ends_with(ending))
    };
    match &mut document {
        Value::Object(fields) => {
            fields.retain(|key, _| !varies(key));
            fields.values_mut().for_each(|field| *field = comparable(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = comparable(item.take())),
        _ => {}
    }
    document
}

#[tokio::test(flavor = "multi_thread")]
async fn one_suite_gives_one_document_through_every_front_end() {
    let server = Server::start(|seen| match seen.body.to_string().contains("Crash") {
        true => Answer::error(400, "no"),
        false => Answer::text("We open at nine."),
    });
    let project = Project::with_suite(&SUITE.replace("URL", &server.url()));
    // Each front end starts with no earlier run to compare with.
    let done = |document: Value| {
        fs_err::remove_dir_all(project.path("runs")).unwrap();
        comparable(document)
    };

    let command_line = done(project.run("run --format json").exits(1).json());
    let statuses = command_line["results"].as_array().unwrap().iter().map(|case| &case["status"]);
    assert_eq!(
        json!(Vec::from_iter(statuses)),
        json!(["passed", "passed", "failed", "incomplete"])
    );

    let called = Client::start(&project, "").call("run", json!({})).unwrap();
    assert_eq!(called["status"], "failed");
    let report = format!("report {} --format json", called["run"].as_str().unwrap());
    assert_eq!(done(project.run(&report).exits(0).json()), command_line, "MCP");

    let suite = runlines::Suite::load(project.path("runlines.yaml")).unwrap();
    let mut written = Vec::new();
    runlines::run(&suite, drop).await.unwrap().write_json(&mut written).unwrap();
    assert_eq!(done(serde_json::from_slice(&written).unwrap()), command_line, "Rust");

    let mut python = Command::new("python3");
    python.args(["-B", "-c", PYTHON]).current_dir(project.path(""));
    python.env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/../../python"));
    python.env("RUNLINES_BINARY", env!("CARGO_BIN_EXE_runlines"));
    assert_eq!(done(Ran::from(python.output().unwrap()).exits(0).json()), command_line, "Python");
}
