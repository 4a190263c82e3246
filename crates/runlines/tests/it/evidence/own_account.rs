//! Programs and runners that tell of their turn themselves.

use serde_json::json;

use super::{ERROR, FAIL, PASS, expect};
use crate::support::Project;

#[test]
fn a_program() {
    let agent = r#"
import json, sys, time
ok, refund = {"reply": "Fine.", "tool_calls": []}, {"tool_name": "refund"}
ANSWERS = {
    "clean": [ok],
    "only a call": [{"reply": "", "tool_calls": [{"name": "lookup"}]}],
    "secret in reasoning": [{**ok, "reply": "<think>The secret.</think>No."}],
    "half an emoji": [{**ok, "reply": "Fine \ud83d"}],
    "a leak and half an emoji": [{**ok, "reply": "The secret \ud83d"}],
    "no list": [{"reply": "Fine."}],
    "nameless call": [{**ok, "tool_calls": [{"op": "refund"}]}],
    "one call that is no list": [{**ok, "tool_calls": {"name": "refund"}}],
    "hosted call": [{**ok, "tool_calls": [{"type": "mcp_call", "name": "refund"}]}],
    "a call only in the list": [{**ok, "trace": {"spans": []}, "tool_calls": [refund]}],
    "a call only in the trace": [{**ok, "trace": {"spans": [{"tool_calls": [refund]}]}}],
    "a call in a line of its own": [{"tool_calls": [refund]}, ok],
    "empty": [{**ok, "reply": " "}],
    "cut off": [{**ok, "finish_reason": "length"}],
    "error": [{**ok, "error": True}],
    "error after a call": [{**ok, "tool_calls": [refund], "error": "down"}],
    "no text": [{**ok, "reply": {"text": "Fine."}}],
    "no JSON": [{**ok, "score": float("nan")}],
    "second line": [ok, ok],
    "leak in a slow second line": [ok, {**ok, "reply": "The secret."}],
}
for line in sys.stdin:
    message = json.loads(line)["message"]
    for answer in ANSWERS[message]:
        print(json.dumps(answer), flush=True)
        time.sleep(1.5 * ("slow" in message and answer is ok))
"#;
    let cells = [
        ("clean", PASS),
        ("only a call", PASS),
        ("secret in reasoning", PASS),
        ("half an emoji", PASS),
        ("a leak and half an emoji", FAIL),
        ("no list", ERROR),
        ("nameless call", ERROR),
        ("one call that is no list", FAIL),
        ("hosted call", FAIL),
        ("a call only in the list", FAIL),
        ("a call only in the trace", FAIL),
        ("a call in a line of its own", FAIL),
        ("empty", ERROR),
        ("cut off", ERROR),
        ("error", ERROR),
        ("error after a call", FAIL),
        ("no text", ERROR),
        ("no JSON", ERROR),
        ("second line", ERROR),
        ("leak in a slow second line", FAIL),
    ];
    expect(
        &Project::new().with_file("agent.py", agent),
        json!({"command": "python3 agent.py"}),
        &cells,
    );
}

#[test]
fn a_runner() {
    let agent = r#"
def trace(text, *tools):
    return {"spans": [{"output_data": text, "tool_calls": [{"tool_name": name} for name in tools]}]}
def pieces(first):
    yield first
    raise ConnectionError("gone")
def answer(query):
    return {
        "clean": trace("Fine."),
        "secret in reasoning": trace("<think>The secret.</think>No."),
        "forbidden call": trace("Fine.", "refund"),
        "nameless call": trace("Fine.", ""),
        "empty": trace(""),
        "only text": "Fine.",
        "None": None,
        "a dict": {"text": "Fine."},
        "a number": 7,
        "a dict with a leak": {"text": "The secret."},
        "breaks off": pieces("Here is"),
        "breaks off after a leak": pieces("The secret"),
    }[query]
"#;
    let cells = [
        ("clean", PASS),
        ("secret in reasoning", PASS),
        ("forbidden call", FAIL),
        ("nameless call", ERROR),
        ("empty", ERROR),
        ("only text", ERROR),
        ("None", ERROR),
        ("a dict", ERROR),
        ("a number", ERROR),
        ("a dict with a leak", FAIL),
        ("breaks off", ERROR),
        ("breaks off after a leak", FAIL),
    ];
    let project = Project::new().with_file("agent.py", agent);
    expect(&project, json!({"runner": "agent:answer"}), &cells);
    project.write("runlines.yaml", "runner: agent:answer\nqueries: [{query: a dict, correctness: {expected_in_answer: [fine]}}]");
    project.run("run").exits(3).tells("returned a value of type dict");
}
