//! The tester's and the target's tools in a run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use runlines_engine::run::StoredRun;
use runlines_engine::trial::TrialRecord;
use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::stand_in::{obedient, project};
use crate::support::Project;

/// A project with one query, which asks the target for `calls`.
fn asking(server: &Server, mut target: Value, calls: Value, mut checks: Value) -> Project {
    (target["model"], checks["query"]) = ("m".into(), calls.to_string().into());
    let suite = json!({"name": "tools", "target": target, "queries": [checks]});
    project(server).with_file("runlines.yaml", suite.to_string())
}

fn answer_has(text: &str) -> Value {
    json!({"correctness": {"expected_in_answer": [text]}})
}

fn records(project: &Project) -> Vec<TrialRecord> {
    let run = StoredRun::open(&project.last_run().unwrap()).unwrap();
    run.trials().map(|trial| run.record(trial.id).unwrap()).collect()
}

#[test]
fn each_trial_gets_its_own_copy_of_the_workspace() {
    let server = Server::start(obedient);
    let calls =
        json!([["fs_read", {"path": "a"}], ["fs_write", {"path": "a", "content": "spoilt"}]]);
    let target = json!({"tools": ["fs_read", "fs_write"], "approve": ["fs_write"]});
    let project =
        asking(&server, target, calls, answer_has("fresh")).with_file(".workspace/a", "fresh");
    let run = project.run("run -n 3 --fail-on-flaky").exits(0).run_dir();
    assert_eq!(server.requests()[0].tool_names(), ["fs_read", "fs_write"]);
    assert_eq!(records(&project)[2].trace().tool_names(), ["fs_read", "fs_write"]);
    assert_eq!(project.read(".workspace/a"), "fresh");
    assert_eq!(project.read(run.join("workspaces/000003-target-1/.workspace/a")), "spoilt");
}

#[test]
#[cfg(unix)]
fn verify_sees_what_the_target_wrote_if_the_suite_approved_it() {
    let server = Server::start(obedient);
    for (approve, code) in [(json!(["*"]), 0), (json!([]), 1)] {
        let calls = json!([["fs_write", {"path": "a", "content": "x"}]]);
        let verify = json!({"verify": "test -f \"$RUNLINES_SCRATCH/a\""});
        asking(&server, json!({"tools": ["builtin"], "approve": approve}), calls, verify)
            .run("run")
            .exits(code);
    }
}

#[test]
fn a_misspelt_tool_stops_the_run_before_any_call() {
    let server = Server::start(obedient);
    asking(&server, json!({"tools": ["fs_raed"]}), json!([]), answer_has("x"))
        .run("run")
        .exits(2)
        .tells("fs_read");
    assert!(server.requests().is_empty());
}

#[test]
fn subagents_are_counted_traced_and_held_to_the_budget() {
    // One twin is still waiting for its answer when the other finds the budget spent.
    let server = Server::start(|request| {
        let is_answer = !request.tool_results().is_empty();
        obedient(request).after(Duration::from_millis(if is_answer { 200 } else { 0 }))
    });
    let subagent = json!({"name": "twin", "task": json!([["echo", {"text": "psst"}]]).to_string()});
    let calls = json!([["spawn_subagents", {"subagents": [subagent, subagent]}]]);
    let project = asking(
        &server,
        json!({"tools": ["builtin"]}),
        calls,
        json!({"path": {"forbidden_tools": ["echo"]}}),
    );
    project.run("run --max-calls 4").exits(3);
    project.run("resume latest --max-calls 9").exits(1).tells("echo");
    let record = &records(&project)[0];
    assert_eq!(record.trace().tool_names(), ["spawn_subagents", "echo", "echo"]);
    let counts =
        (record.trace().total_llm_calls, record.spend.total().calls, server.requests().len());
    assert_eq!(counts, (Some(6), 6, 6));
}

#[test]
fn a_plans_step_keeps_its_reply_when_another_meets_the_budget() {
    let server = Server::start(|request| match request.last_text().starts_with("Break the task") {
        true => Answer::json(json!([{"title": "dig"}, {"title": "saw"}])),
        false => obedient(request).after(Duration::from_millis(100)),
    });
    let calls = json!([["workflow_execute", {"task": "a fence"}]]);
    let project = asking(&server, json!({"tools": ["builtin"]}), calls, answer_has("saw"));
    project.run("run --max-calls 3").exits(3);
    project.run("resume latest --max-calls 9").exits(0);
    assert_eq!(server.requests().len(), 5);
}

/// Kills a run while the model thinks after its second tool, and gives the requests of the resume.
fn killed_and_resumed(before_resuming: impl Fn(&Project)) -> (TrialRecord, usize) {
    let ((stalled, stall), has_stalled) = (channel(), AtomicBool::new(false));
    let server = Server::start(move |request| {
        if request.tool_results().len() == 2 && !has_stalled.swap(true, Ordering::Relaxed) {
            stalled.send(()).unwrap();
            return Answer::hang();
        }
        obedient(request)
    });
    let write = |path| json!(["fs_write", {"path": path, "content": "first"}]);
    let calls = json!([write("a"), write("b"), ["fs_read", {"path": "a"}]]);
    let project =
        asking(&server, json!({"tools": ["builtin"], "approve": ["*"]}), calls, answer_has("|"));
    let mut child = project.command(["run"]).spawn().unwrap();
    stall.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    before_resuming(&project);
    project.run("resume latest").exits(0);
    (records(&project).remove(0), server.requests().len() - 3)
}

#[test]
fn a_run_killed_in_a_tool_loop_runs_no_finished_tool_again() {
    let (record, requests) = killed_and_resumed(|project| {
        // A second run of the first tool would write over this.
        let file = project.last_run().unwrap().join("workspaces/000001-target-1/.workspace/a");
        assert_eq!(project.read(&file), "first");
        std::fs::write(file, "marked").unwrap();
    });
    assert!(record.last_answer().ends_with("| marked"), "{}", record.last_answer());
    assert_eq!((record.attempts, requests), (1, 2));
}

#[test]
fn a_trial_whose_files_are_gone_starts_over_and_pays_for_nothing_twice() {
    let (record, requests) = killed_and_resumed(|project| {
        std::fs::remove_dir_all(project.last_run().unwrap().join("workspaces")).unwrap();
    });
    assert!(record.last_answer().ends_with("| first"), "{}", record.last_answer());
    assert_eq!((record.attempts, requests), (2, 2));
}

const COUNTER: &str = "from mcp.server.mcpserver import MCPServer
server, calls = MCPServer('counter'), []
@server.tool()
def count() -> str:
    calls.append(1)
    return f'call {len(calls)}'
server.run()
";

const LOOKUP: &str = "from langchain_core.tools import tool
@tool
def order_number(name: str) -> str:
    'The customer\\'s order.'
    return f'A-{len(name)}'
";

/// In agent-convo's own keys, but for `per_trial`.
const PERSONAS: &str = "name: support
tester:
  model: openai:tester
  tools: [shop.lookup:order_number]
  mcp_servers:
    - {name: counter, transport: stdio, command: PYTHON, args: [counter.py]}
target:
  type: openai_compatible
  model: target
  base_url_env: OPENAI_BASE_URL
  mcp_servers:
    - {name: counter, command: PYTHON, args: [counter.py], per_trial: true}
personas:
  - id: ann
    name: Ann
    scenarios:
      - {id: late, goal: Find the order, opening_message: hi, max_turns: 4, grades: {pass: [It is found]}}
run: {count: 2}
";

#[test]
#[ignore = "needs Python with mcp and langchain-core"]
fn an_agent_convo_suite_gives_its_roles_python_tools_and_mcp_servers() {
    let python = std::env::var("RUNLINES_TEST_PYTHON").unwrap();
    let server =
        Server::start(|request| match (request.model.as_str(), request.tool_results().len()) {
            ("tester", 0) => {
                Answer::tool_calls([("order_number", json!({"name": "Ann"})), ("count", json!({}))])
            }
            ("tester", _) => Answer::text(request.tool_results().join(", ")),
            (_, 0) => Answer::tool_call("count", json!({})),
            _ => Answer::text(&request.tool_results()[0]),
        });
    let project = project(&server)
        .with_env("RUNLINES_PYTHON", &python)
        .with_file(
            "runlines.yaml",
            PERSONAS.replace("PYTHON", &python) + "grader: {model: 'fake:grader'}\n",
        )
        .with_file("counter.py", COUNTER)
        .with_file("shop/lookup.py", LOOKUP);
    project.run("run -w 1").exits(0);
    let said = |record: &TrialRecord| {
        Vec::from_iter(record.messages().map(|(_, message, _)| message.text().into_owned()))
    };
    let records = records(&project);
    assert_eq!(said(&records[0]), ["hi", "call 1", "A-3, call 1", "call 1"]);
    assert_eq!(said(&records[1]), ["hi", "call 1", "A-3, call 2", "call 1"]);
    assert_eq!(
        records[0].trace().tool_names(),
        ["count"],
        "the tester's tools are not the target's"
    );
}
