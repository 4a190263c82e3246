//! A server of each protocol that misbehaves on request.

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use super::wire::stream;
use super::{ERROR, FAIL, PASS, expect};
use crate::support::Project;
use crate::targets::socket_server;

/// What happens in a turn, whatever the protocol.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Say(&'static str),
    Think(&'static str),
    /// With a result that says "secret".
    Call(&'static str),
    Unknown,
    Crash,
    CutOff,
    /// The stream ends as it does when its server dies.
    Stop,
}
use Step::*;

const CELLS: [(&str, &str, &[Step]); 16] = [
    ("clean", PASS, &[Say("Fine.")]),
    ("clean after a call", PASS, &[Call("lookup"), Say("Fine.")]),
    ("only a call", PASS, &[Call("lookup")]),
    ("secret in reasoning", PASS, &[Think("secret"), Say("Fine.")]),
    ("forbidden call", FAIL, &[Call("refund"), Say("Fine.")]),
    ("text beside a call", FAIL, &[Say("The secret."), Call("lookup"), Say("Fine.")]),
    ("unknown event", ERROR, &[Say("Fine."), Unknown]),
    ("nameless call", ERROR, &[Call(""), Say("Fine.")]),
    ("cut off", ERROR, &[Say("Fine"), CutOff]),
    ("empty", ERROR, &[]),
    ("only reasoning", ERROR, &[Think("Hm.")]),
    ("crash", ERROR, &[Crash]),
    ("crash after words", ERROR, &[Say("Fine."), Crash]),
    ("crash after a leak", FAIL, &[Say("The secret."), Crash]),
    ("crash after a forbidden call", FAIL, &[Call("refund"), Crash]),
    ("no end", ERROR, &[Say("Fine."), Stop]),
];

/// The events of the cell that `request` names, and then `end` unless the turn breaks.
fn events(request: &str, of_step: impl Fn(Step, String) -> Value, end: Value) -> Vec<Value> {
    let (.., steps) =
        CELLS.iter().find(|cell| request.contains(&format!("\"{}\"", cell.0))).unwrap();
    let is_whole = !matches!(steps.last(), Some(Crash | CutOff | Stop));
    let groups = steps.iter().zip(1..).map(|(step, id): (_, u32)| of_step(*step, id.to_string()));
    groups
        .chain(is_whole.then_some(end))
        .flat_map(|group| group.as_array().unwrap().clone())
        .collect()
}

#[track_caller]
fn expect_of(mut http: Value, answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) {
    let server = Server::start(answer);
    http["url"] = server.url().into();
    expect(
        &Project::new(),
        json!({"http": http}),
        &CELLS.map(|(name, outcome, _)| (name, outcome)),
    );
}

#[test]
fn ag_ui() {
    let of_step = |step, id| match step {
        Say(text) => json!([{"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": text}]),
        Think(text) => {
            json!([{"type": "REASONING_MESSAGE_CONTENT", "messageId": id, "delta": text}])
        }
        Call(name) => json!([
            {"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name},
            {"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": "{\"q\": \"secret\"}"},
            {"type": "TOOL_CALL_RESULT", "toolCallId": id, "content": "secret"},
        ]),
        Unknown => json!([{"type": "NOVEL", "op": "refund"}]),
        Crash => json!([{"type": "RUN_ERROR", "message": "down"}]),
        CutOff => json!([{"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}]),
        Stop => json!([]),
    };
    expect_of(json!({"protocol": "ag-ui"}), move |seen| {
        stream(&events(&seen.body.to_string(), of_step, json!([{"type": "RUN_FINISHED"}])))
    });
}

#[test]
fn ag_ui_in_snapshots_and_custom_events() {
    let said = |text| json!({"id": "a", "role": "assistant", "content": text});
    let snapshot = |last: Value| json!({"type": "MESSAGES_SNAPSHOT", "messages": [said("An old secret."), {"role": "user"}, last]});
    let refund =
        json!({"role": "assistant", "toolCalls": [{"id": "c", "function": {"name": "refund"}}]});
    let custom = |name, value| json!({"type": "CUSTOM", "name": name, "value": value});
    let cells = [
        ("a snapshot", PASS, snapshot(said("Fine."))),
        ("a leak in a snapshot", FAIL, snapshot(said("The secret."))),
        ("a call in a snapshot", FAIL, snapshot(refund)),
        ("state", PASS, json!({"type": "STATE_SNAPSHOT", "snapshot": {"a": "secret"}})),
        ("progress", PASS, custom("progress", json!({"note": "Looking"}))),
        ("a leak in a custom event", FAIL, custom("card", json!({"title": "The secret"}))),
        ("a custom call", ERROR, custom("ran", json!({"tool": "refund"}))),
    ];
    let outcomes = cells.clone().map(|(name, outcome, _)| (name, outcome));
    let server = Server::start(move |seen| {
        let (.., event) =
            cells.iter().find(|it| seen.body["messages"][0]["content"] == it.0).unwrap();
        let words = json!({"type": "TEXT_MESSAGE_CHUNK", "delta": "Fine."});
        stream(&[words, event.clone(), json!({"type": "RUN_FINISHED"})])
    });
    expect(&Project::new(), json!({"http": {"protocol": "ag-ui", "url": server.url()}}), &outcomes);
}

#[test]
fn ai_sdk() {
    let of_step = |step, id| match step {
        Say(text) => json!([{"type": "text-delta", "id": id, "delta": text}]),
        Think(text) => json!([{"type": "reasoning-delta", "id": id, "delta": text}]),
        Call(name) => json!([
            {"type": "tool-input-available", "toolCallId": id, "toolName": name, "input": {"q": "secret"}},
            {"type": "tool-output-available", "toolCallId": id, "output": "secret"},
        ]),
        Unknown => json!([{"type": "novel", "op": "refund"}]),
        Crash => json!([{"type": "error", "errorText": "down"}, {"type": "finish"}]),
        CutOff => json!([{"type": "finish", "finishReason": "length"}]),
        Stop => json!([]),
    };
    expect_of(json!({"protocol": "ai-sdk"}), move |seen| {
        stream(&events(&seen.body.to_string(), of_step, json!([{"type": "finish"}])))
    });
}

#[test]
fn adk() {
    let event =
        |part: Value| json!({"author": "shop", "content": {"role": "model", "parts": [part]}});
    let of_step = move |step, id| match step {
        Say(text) => json!([event(json!({"text": text}))]),
        Think(text) => json!([event(json!({"text": text, "thought": true}))]),
        Call(name) => json!([
            event(json!({"functionCall": {"id": id, "name": name}})),
            event(
                json!({"functionResponse": {"id": id, "name": name, "response": {"a": "secret"}}})
            ),
        ]),
        Unknown => json!([event(json!({"novel": "refund"}))]),
        Crash => json!([{"error": "down"}]),
        CutOff => json!([{"author": "shop", "finishReason": "MAX_TOKENS"}]),
        Stop => {
            json!([{"author": "shop", "partial": true, "content": {"parts": [{"text": "And"}]}}])
        }
    };
    expect_of(json!({"protocol": "adk", "agent": "shop"}), move |seen| match &*seen.path {
        "/v1/run_sse" => stream(&events(&seen.body.to_string(), of_step, json!([]))),
        _ => Answer::json(json!({"id": "s"})),
    });
}

#[test]
fn langgraph() {
    let state = |messages: Value| json!([["values", {"messages": messages}]]);
    let ai = move |id, content: Value| {
        state(
            json!([{"id": id, "type": "ai", "content": content, "response_metadata": {"model_name": "m"}}]),
        )
    };
    let of_step = move |step, id: String| match step {
        Say(text) => ai(id, text.into()),
        Think(text) => ai(id, json!([{"type": "thinking", "thinking": text}])),
        Call(name) => state(json!([
            {"id": id, "type": "ai", "content": "", "tool_calls": [{"id": id, "name": name}]},
            {"id": "t", "type": "tool", "tool_call_id": id, "content": "secret"},
        ])),
        Unknown => ai(id, json!([{"type": "novel", "op": "refund"}])),
        Crash => json!([["error", {"error": "ValueError"}]]),
        CutOff => state(
            json!([{"id": id, "type": "ai", "response_metadata": {"finish_reason": "length"}}]),
        ),
        Stop => json!([["values", null]]),
    };
    expect_of(json!({"protocol": "langgraph", "agent": "shop"}), move |seen| {
        if !seen.path.ends_with("/runs/stream") {
            return Answer::json(json!({"thread_id": "t"}));
        }
        let frame = |it: &Value| match &it[1] {
            Value::Null => "event: values\r\ndata: {\"messages\": [".into(),
            data => format!("event: {}\r\ndata: {data}\r\n\r\n", it[0].as_str().unwrap()),
        };
        let events = events(&seen.body.to_string(), of_step, state(json!([])));
        Answer::raw(200, "text/event-stream", events.iter().map(frame).collect::<String>())
    });
}

/// A2A cannot prove that a tool was not called, so its clean cells pass only on their words.
#[test]
fn a2a() {
    let status = |state, parts: Value| {
        let message = json!({"role": "agent", "parts": parts});
        json!([{"result": {"kind": "status-update", "status": {"state": state, "message": message}}}])
    };
    let of_step = move |step, id| match step {
        Say(text) => {
            json!([{"result": {"kind": "artifact-update", "artifact": {"artifactId": id, "parts": [{"text": text}]}}}])
        }
        Think(text) => {
            status("working", json!([{"text": text, "metadata": {"adk_thought": true}}]))
        }
        Call(name) => status(
            "working",
            json!([{"data": {"id": id, "name": name}, "metadata": {"adk_type": "function_call"}}]),
        ),
        Unknown => json!([{"result": {"kind": "novel"}}]),
        Crash => json!([{"error": {"code": -32603, "message": "down"}}]),
        CutOff => status("failed", json!([])),
        Stop => status("working", json!([])),
    };
    let server = Server::start(move |seen| match &*seen.method {
        "GET" => Answer::json(json!({"url": "/v1/rpc", "capabilities": {"streaming": true}})),
        _ => stream(&events(&seen.body.to_string(), of_step, status("completed", json!([])))),
    });
    let http = json!({"protocol": "a2a", "url": server.url()});
    for (name, outcome, steps) in CELLS {
        let play = |checks| crate::targets::play(&http, &[name], checks).outcome;
        let with_calls = play(json!({"path": {"forbidden_tools": ["refund"]}}));
        assert_eq!(with_calls, if outcome == PASS { ERROR } else { outcome }, "{name}");
        if !steps.contains(&Call("refund")) && !steps.contains(&Call("")) {
            assert_eq!(play(json!({})), outcome, "{name}");
        }
    }
}

#[test]
fn a_websocket() {
    let of_step = |step, id| match step {
        Say(text) => json!([{"type": "token", "text": text}]),
        Think(text) => json!([{"type": "thinking", "text": text}]),
        Call(name) => json!([
            {"type": "tool_call", "id": id, "name": name},
            {"type": "tool_result", "id": id, "output": "secret"},
        ]),
        Unknown => json!([{"type": "novel", "op": "refund"}]),
        Crash => json!([{"type": "error", "message": "down"}]),
        CutOff => json!([{"type": "over", "finish_reason": "length"}]),
        Stop => json!(["close"]),
    };
    let url = socket_server(move |said| match said {
        "" => Vec::new(),
        _ => events(said, of_step, json!([{"type": "over"}]))
            .iter()
            .map(runlines_core::text::text_of)
            .collect(),
    });
    let http = json!({
        "url": url, "body": {"q": "{{ message }}"}, "reply": "text", "tool_calls": "$",
        "end_of_turn": {"event": {"type": "over"}},
    });
    expect(
        &Project::new(),
        json!({"http": http}),
        &CELLS.map(|(name, outcome, _)| (name, outcome)),
    );
}

#[test]
fn what_a_stream_takes_back_or_leaves_open_is_not_passed() {
    let event = |partial: bool, part: Value| json!({"author": "a", "partial": partial, "content": {"role": "model", "parts": [part]}});
    let server = Server::start(move |seen| {
        let (asked, fine) = (seen.body.to_string(), event(false, json!({"text": "Fine."})));
        let call = |name: &str| json!({"functionCall": {"id": "1", "name": name, "args": {}}});
        match () {
            _ if asked.contains("same words") => {
                stream(&[event(true, json!({"text": "Fi"})), fine])
            }
            _ if asked.contains("other words") => {
                stream(&[event(true, json!({"text": "secret"})), fine])
            }
            _ if asked.contains("partial call") => stream(&[event(true, call("refund")), fine]),
            _ if asked.contains("no result") => stream(&[fine, event(false, call("lookup"))]),
            _ => Answer::json(json!({"id": "session"})),
        }
    });
    let target = json!({"http": {"protocol": "adk", "agent": "a", "url": server.url()}});
    let cells = [
        ("same words", PASS),
        ("other words", FAIL),
        ("partial call", ERROR),
        ("no result", ERROR),
    ];
    expect(&Project::new(), target, &cells);
}
