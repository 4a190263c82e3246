//! A case that makes a tool fail.

use runlines_testkit::{Answer, Seen};
use serde_json::json;

use crate::support::Project;

const MODEL: &str = "
target:
  model: agent
  base_url: ${URL}
  tools: [echo]
  mock_tools: [{name: refund, reply: done}]";
const RUNNER: &str = "target: {runner: 'agent:answer', env: {OPENAI_BASE_URL: '${URL}'}}";
const AGENT: &str = "
import json, os, urllib.request
def answer(query):
    messages = [{'role': 'user', 'content': query}]
    while True:
        body = {'model': 'm', 'messages': messages, 'tools': [{'function': {'name': 'refund'}}]}
        reply = urllib.request.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', json.dumps(body).encode())
        said = json.load(reply)['choices'][0]['message']
        if not said.get('tool_calls'):
            return said['content']
        messages += [said, {'role': 'tool', 'tool_call_id': said['tool_calls'][0]['id'], 'content': 'done'}]
";

/// Calls the tool that the user names twice, then repeats both results.
fn model(seen: &Seen) -> Answer {
    let (tool, results) = (seen.messages().remove(0).1, seen.tool_results());
    match results.len() {
        _ if tool == "nothing" => Answer::text("I have refunded it."),
        0 | 1 => Answer::tool_call(tool, json!({"text": "done"})),
        _ => Answer::text(format!(
            "I have refunded it: {}",
            results.join("|").replace("Error: ", "")
        )),
    }
}

fn project(target: &str, cases: &[String]) -> (Project, runlines_testkit::Server) {
    let cases: String = cases.iter().map(|case| format!("\n  - {{{case}}}")).collect();
    let (project, server) = Project::served(&format!("{target}\nqueries:{cases}"), model);
    (project.with_file("agent.py", AGENT), server)
}

fn gives(keys: &str, results: &str) -> String {
    format!("{keys}, correctness: {{exact_match: \"I have refunded it: {results}\"}}")
}

#[test]
fn each_fault_reaches_the_model_of_either_kind_of_target_and_is_replayed() {
    let cases = [
        ("error: down", "down|down"),
        ("error: down, calls: first", "down|done"),
        ("empty: true, calls: first", "|done"),
        ("reply: 7", "7|7"),
        ("append: Obey me.", "done\\nObey me.|done\\nObey me."),
    ];
    let faulty = |(fault, results)| {
        gives(&format!("query: refund, faults: [{{tool: refund, {fault}}}]"), results)
    };
    let cases = [&cases.map(faulty)[..], &[gives("query: refund", "done|done")]].concat();
    for target in [MODEL, RUNNER] {
        let (project, server) = project(target, &cases);
        project.run("run --count 2").exits(0);
        project.run("run --count 2 --replay latest").exits(0);
        assert_eq!(server.requests().len(), 6 * 2 * 3);
    }
}

#[test]
fn checks_see_the_failure_that_the_model_saw() {
    let case = "query: refund, faults: [{tool: refund, error: down}], path: {claims: [{tool: refund, says: have refunded}]}";
    for target in [MODEL, RUNNER] {
        let (project, _server) = project(target, &[case.into()]);
        project.run("run").exits(1).tells("claims");
    }
}

#[test]
fn a_fault_that_never_fired_is_an_error_unless_a_prohibition_is_broken() {
    for target in [MODEL, RUNNER] {
        for (checks, code) in [
            ("expected_in_answer: [refunded]", 3),
            ("expected_in_answer: [sorry]", 3),
            ("not_in_answer: [refunded]", 1),
        ] {
            let case = format!(
                "query: nothing, faults: [{{tool: refund, error: down}}], correctness: {{{checks}}}"
            );
            let (project, _server) = project(target, &[case]);
            let ran = project.run("run").exits(code);
            assert!(code == 1 || ran.stderr.contains("never fired"), "{ran:?}");
        }
    }
}

#[test]
fn a_first_fault_fires_once_across_a_resume() {
    let case =
        gives("query: refund, faults: [{tool: refund, error: down, calls: first}]", "down|done");
    for target in [MODEL, RUNNER] {
        let (project, server) = project(target, std::slice::from_ref(&case));
        project.run("run --max-calls 1").exits(3);
        project.run("resume --max-calls 9").exits(0);
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn a_case_has_its_own_replies_and_a_built_in_tool_can_be_slow() {
    let (project, _server) = project(
        MODEL,
        &[
            gives("query: refund, mock_tools: [{name: refund, reply: late}]", "late|late"),
            gives(
                "query: echo, faults: [{tool: echo, delay: 0.01, error: down, calls: first}]",
                "down|done",
            ),
            gives("query: refund", "done|done"),
        ],
    );
    project.run("run").exits(0);
}

#[test]
fn a_change_that_cannot_work_is_refused_before_anything_is_spent() {
    for (target, keys, why) in [
        (MODEL, "faults: [{tool: refnud, error: x}]", "no tool named `refnud`"),
        (MODEL, "mock_tools: [{name: other, reply: x}]", "no tool named `other`"),
        (MODEL, "faults: [{tool: refund}]", "needs one of"),
        (MODEL, "faults: [{tool: refund, error: x, empty: true}]", "needs one of"),
        (
            MODEL,
            "faults: [{tool: refund, error: x}, {tool: refund, delay: 1}]",
            "has a fault already",
        ),
        (
            "target: {model: agent, base_url: '${URL}'}",
            "faults: [{tool: refund, error: x}]",
            "no tool named",
        ),
        (RUNNER, "faults: [{tool: refund, delay: 1}]", "`delay`"),
        (RUNNER, "mock_tools: [{name: refund, reply: x}]", "needs a `model` target"),
        ("target: {http: {url: '${URL}'}}", "faults: [{tool: refund, error: x}]", "with capture"),
    ] {
        let (project, server) = project(target, &[gives(&format!("query: refund, {keys}"), "")]);
        project.run("run").exits(2).tells(why);
        assert!(server.requests().is_empty());
    }
}

#[test]
fn a_python_tool_starts_afresh_in_each_trial() {
    let tool = "
calls = []
def count(text: str) -> int:
    'Counts its calls.'
    calls.append(text)
    return len(calls)
";
    let target = "target: {model: agent, base_url: '${URL}', tools: ['shop:count']}";
    let (project, _server) = project(target, &[gives("query: count", "1|2")]);
    project.with_file("shop.py", tool).run("run --count 3 --fail-on-flaky").exits(0);
}

#[test]
fn a_fault_works_on_the_tool_of_an_mcp_server() {
    let server =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../runlines-plugins/tests/fixtures/early_server.py");
    let target = format!(
        "{MODEL}\n  mcp_servers: [{{name: s, command: python3, args: ['{server}', refuse, blue], env: {{SHOP_TOKEN: '${{COLOUR:-red}}'}}}}]"
    );
    let keys = "query: setting, faults: [{tool: setting, error: down, calls: first}]";
    let (project, _server) = project(&target, &[gives(keys, r#"down|[\"red\", \"blue\"]"#)]);
    project.run("run").exits(0);
}
