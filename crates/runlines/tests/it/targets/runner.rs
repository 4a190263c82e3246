use serde_json::{Value, json};

use crate::support::Project;
use crate::support::waiting::{is_running, until};

const AGENT: &str = r#"
import asyncio, os, subprocess, sys, time

def answer(query):
    print("noise", end="")
    os.system("echo more noise")
    if query == "raise":
        raise ValueError("boom")
    if query == "crash":
        print("last words", file=sys.stderr)
        os._exit(9)
    if query == "hang":
        child = subprocess.Popen(["sleep", "100"])
        with open("pids.part", "w") as pids:
            pids.write(f"{os.getpid()} {child.pid}")
        os.rename("pids.part", "pids")
        time.sleep(100)
    if query == "flaky" and not os.path.exists("tried"):
        open("tried", "w").close()
        raise ConnectionError("reset")
    return None if query == "none" else f"ok {os.getpid()}"

async def later(query):
    await asyncio.sleep(0)
    return "ok " + os.environ["RUNLINES_CASE"]

def chat(messages):
    return "ok " + "|".join(m["role"][0] + m["content"][:2] for m in messages)

def traced(query):
    span = {"tool_calls": [{"tool_name": "refund", "arguments": {"n": float("nan")}}], "output_data": "ok"}
    return {"spans": [span], "total_cost_usd": 0.5, "total_llm_calls": 2, "total_tokens": 9}

def mocked(query, tools):
    return tools["search"].call(q=query)["says"]
"#;

fn project(runner: &str, queries: &[&str]) -> Project {
    let queries: Vec<_> = queries.iter().map(|query| json!({"query": query})).collect();
    let suite = json!({"runner": runner, "defaults": {"correctness": {"expected_in_answer": ["ok"]}}, "queries": queries});
    Project::with_suite(&suite.to_string()).with_file("agent.py", AGENT)
}

fn of_each(report: &Value, pointer: &str) -> Vec<Value> {
    report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[test]
fn one_worker_serves_many_queries_and_its_prints_do_no_harm() {
    let report = project("agent:answer", &["a", "b", "flaky"])
        .run("test -w 1 --format json")
        .exits(0)
        .json();
    let answers = of_each(&report, "/answer");
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:?}");
}

#[test]
fn an_exception_a_crash_or_a_hang_costs_one_trial_and_leaves_no_process() {
    let project = project("agent:answer", &["raise", "a", "crash", "b", "hang", "none", "c"]);
    let ran = project.run("test -w 1 --per-turn-timeout-seconds 3 --format json").exits(3);
    let ran = ran
        .tells("ValueError: boom")
        .tells("agent.py, line 8")
        .tells("last words")
        .tells("no answer in 3s");
    let outcomes = ["error", "pass", "error", "pass", "error", "error", "pass"];
    assert_eq!(of_each(&ran.json(), "/trials/0/outcome"), outcomes);
    project.read("pids").split(' ').for_each(|pid| until(|| !is_running(pid)));
}

#[test]
fn no_process_outlives_a_killed_run() {
    let project = project("agent:answer", &["hang"]);
    let mut child = project.command(["test"]).spawn().unwrap();
    until(|| project.path("pids").exists());
    assert!(project.read("pids").split(' ').all(is_running));
    child.kill().unwrap();
    child.wait().unwrap();
    project.read("pids").split(' ').for_each(|pid| until(|| !is_running(pid)));
}

#[test]
fn an_async_runner_is_awaited_and_knows_its_case() {
    let report = project("agent:later", &["a", "b"]).run("test -w 1 --format json").exits(0).json();
    assert_eq!(of_each(&report, "/answer"), ["ok a", "ok b"]);
}

#[test]
fn a_conversation_runner_gets_the_history() {
    let suite = "conversation_runner: agent:chat\nscenarios: [{name: s, turns: [one, two], outcome: {correctness: {exact_match: ok uon|aok|utw}}}]";
    Project::with_suite(suite).with_file("agent.py", AGENT).run("simulate").exits(0);
}

#[test]
fn a_forbidden_tool_fails_and_what_was_not_observed_satisfies_nothing() {
    let run = |runner: &str, checks: &str, flags: &str| {
        let suite = format!(
            "runner: agent:{runner}\nqueries: [{{query: a, correctness: {{expected_in_answer: [ok]}}, {checks}}}]"
        );
        Project::with_suite(&suite).with_file("agent.py", AGENT).run(&format!("test {flags}"))
    };
    run("traced", "path: {forbidden_tools: [refund]}", "")
        .exits(1)
        .tells("forbidden_tools")
        .tells("$0.5000");
    run("answer", "path: {forbidden_tools: [refund]}", "").exits(3).tells("not observed");
    run("traced", "cost: {max_cost_usd: 0.1}", "").exits(0).tells("WARN");
    run("traced", "cost: {max_cost_usd: 0.1}", "--fail-on-warn").exits(1);
    run("answer", "cost: {max_cost_usd: 0.1}", "").exits(0).tells("not observed");
    run("answer", "cost: {max_cost_usd: 0.1}", "--fail-on-warn").exits(3);
}

#[test]
fn a_legacy_suite_runs_with_its_mocks() {
    let suite = "name: old\nagent: agent:mocked\nmocks: mocks.yaml\n\
                 tests: [{name: t, input: hi, assertions: [{type: output_contains, value: Canned}]}]";
    let project = Project::new().with_file("agentci.yaml", suite).with_file("agent.py", AGENT);
    let project = project.with_file("mocks.yaml", "search: {default: {says: Canned}}");
    assert_eq!(
        project.run("run -s agentci.yaml --ci --json --no-diff").exits(0).json()["summary"]["passed"],
        1
    );
}

#[test]
fn cases_come_from_a_spreadsheet_as_it_was_saved() {
    let table =
        "\u{feff}Our cases\r\n\r\nQuery;Expected_In_Answer\r\nfirst;ok\r\n;\r\nsecond;absent\r\n";
    let project = Project::with_suite("runner: agent:answer\nqueries: cases.csv")
        .with_file("cases.csv", table);
    project.with_file("agent.py", AGENT).run("test").exits(1).tells("2 cases: 1 passed, 1 failed");
}
