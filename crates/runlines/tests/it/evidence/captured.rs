//! Runners and programs whose model calls pass the capture proxy.

use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::wire::{CELLS, model};
use super::{ERROR, FAIL, PASS, expect};
use crate::support::Project;

/// An agent that shows its user only the model's last text, and apologises for any failure.
const AGENT: &str = r#"
import json, os, re, sys, urllib.request
def post(path, body):
    url = os.environ["OPENAI_BASE_URL"] + path
    return urllib.request.urlopen(url, json.dumps({"model": "m", **body}).encode()).read().decode()
def answer(query):
    api, stream = os.environ["API"], os.environ["STREAM"] == "true"
    messages = [{"role": "user", "content": query}]
    while True:
        key = "input" if api == "/responses" else "messages"
        try:
            raw = post(api, {key: messages, "stream": stream, "tools": [{"name": "lookup"}]})
        except OSError:
            return "Sorry, something went wrong."
        if '"arguments"' not in raw and '"tool_use"' not in raw or "mcp_call" in raw:
            return re.findall(r'"(?:content|text|delta)":"([^"]*)"', raw)[0]
        messages.append({"role": "assistant", "content": "Called."})
if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"reply": answer(json.loads(line)["message"]), "tool_calls": []}), flush=True)
"#;

#[test]
fn a_runner_and_a_program_in_each_format() {
    let server = Server::start(model);
    let project =
        Project::new().with_file("agent.py", AGENT).with_env("OPENAI_BASE_URL", server.url());
    for api in ["/chat/completions", "/responses", "/messages"] {
        let env = |stream| json!({"API": api, "STREAM": stream});
        expect(&project, json!({"runner": "agent:answer", "env": env("true")}), &CELLS);
        // Its own list of calls is empty, whatever it did.
        expect(&project, json!({"command": "python3 agent.py", "env": env("false")}), &CELLS);
    }
}

#[test]
fn only_a_call_that_offered_tools_or_wrote_the_reply_proves_anything() {
    let agent = AGENT.split("def answer").next().unwrap().to_owned()
        + r#"
def chat(text, history=(), **more):
    messages = [{"role": "user", "content": text}, *history]
    return json.loads(post("/chat/completions", {"messages": messages, **more}))["choices"][0]["message"]["content"]
def answer(query):
    tools = [{"type": "function", "function": {"name": "label"}}]
    if query == "classifier":
        chat("label")
    if query == "classifier with a forced tool":
        chat("label", tools=tools, tool_choice="required")
    if query == "tools on offer":
        chat("label", tools=tools)
    if query == "cut classifier, then the reply":
        chat("cut")
        return chat("write")
    if query == "failure, then the reply":
        try: chat("fail")
        except OSError: return chat("write")
    if query == "a step, then a failure":
        chat("label", tools=tools)
        try: chat("fail")
        except OSError: pass
    if query == "a failure, then a guard":
        try: chat("fail")
        except OSError: chat("label", tools=tools)
    if query == "a call only in the history":
        call = {"id": "1", "function": {"name": "refund", "arguments": "{}"}}
        return chat(query, [{"role": "assistant", "tool_calls": [call]}])
    if query == "an unknown endpoint":
        post("/threads/runs", {})
        return chat("write")
    if query == "a crash after a call":
        chat("refund")
        os._exit(1)
    return "Your order is on its way."
"#;
    let server =
        Server::start(|seen| match seen.messages().first().map(|(_, text)| text.as_str()) {
            Some("label") => Answer::text("order"),
            Some("cut") => Answer::text("ord").cut_off(),
            Some("fail") => Answer::error(500, "down"),
            Some("refund") => Answer::tool_call("refund", json!({})),
            _ => Answer::text("It has shipped."),
        });
    let project =
        Project::new().with_file("agent.py", agent).with_env("OPENAI_BASE_URL", server.url());
    let cells = [
        ("tools on offer", PASS),
        ("cut classifier, then the reply", PASS),
        ("failure, then the reply", PASS),
        ("no call", ERROR),
        ("classifier", ERROR),
        ("classifier with a forced tool", ERROR),
        ("a step, then a failure", ERROR),
        ("a failure, then a guard", ERROR),
        ("an unknown endpoint", ERROR),
        ("a call only in the history", FAIL),
        ("a crash after a call", FAIL),
    ];
    expect(&project, json!({"runner": "agent:answer"}), &cells);
}
