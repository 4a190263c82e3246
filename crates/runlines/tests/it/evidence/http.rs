use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::wire::stream;
use super::{ERROR, FAIL, PASS, expect};
use crate::support::Project;

/// Each cell has the JSON that the server answers with.
fn expect_of(
    cells: Vec<(&'static str, &'static str, Value)>,
    reply: &str,
    send: fn(&Value) -> Answer,
) {
    let outcomes: Vec<_> = cells.iter().map(|(name, outcome, _)| (*name, *outcome)).collect();
    let server = Server::start(move |seen| {
        send(&cells.iter().find(|cell| seen.body["q"] == cell.0).unwrap().2)
    });
    let http = json!({"url": server.url() + "/talk", "body": {"q": "{{ message }}"}, "reply": reply, "tool_calls": "calls"});
    expect(&Project::new(), json!({"http": http}), &outcomes);
}

#[test]
fn a_json_reply() {
    let said = |text: &str| json!([{"role": "assistant", "content": text}]);
    let history = |earlier: Value| json!({"calls": [], "messages": [{"role": "user", "content": "secret"}, earlier, said("Done.")[0]]});
    let (fine, refund) = (said("Fine."), json!([{"name": "refund"}]));
    let cells = vec![
        (
            "clean",
            PASS,
            json!({"messages": fine, "calls": [], "error": null, "finish_reason": "stop"}),
        ),
        ("a clean history", PASS, history(json!({"role": "tool", "content": "secret"}))),
        (
            "secret in reasoning",
            PASS,
            json!({"messages": said("<think>secret</think>No."), "calls": []}),
        ),
        ("forbidden call", FAIL, json!({"messages": fine, "calls": refund})),
        ("text beside a call", FAIL, history(said("The secret.")[0].clone())),
        (
            "a call only in the history",
            FAIL,
            history(json!({"role": "assistant", "tool_calls": refund})),
        ),
        ("calls elsewhere", ERROR, json!({"messages": fine, "tools": refund})),
        ("nameless call", ERROR, json!({"messages": fine, "calls": [{"op": "refund"}]})),
        ("empty", ERROR, json!({"messages": said(""), "calls": []})),
        (
            "cut off",
            ERROR,
            json!({"messages": fine, "calls": [], "meta": {"finishReason": "MAX_TOKENS"}}),
        ),
        (
            "filtered",
            ERROR,
            json!({"messages": fine, "calls": [], "finish_reason": "content_filter"}),
        ),
        ("failed", ERROR, json!({"messages": fine, "calls": [], "status": "failed"})),
        (
            "only the user's message",
            ERROR,
            json!({"messages": [{"role": "user", "content": "Hi"}], "calls": []}),
        ),
        (
            "secret in a block",
            PASS,
            json!({"messages": [{"content": [{"type": "thinking", "thinking": "secret"}, {"type": "text", "text": "No."}]}], "calls": []}),
        ),
        ("error after a call", FAIL, json!({"calls": refund, "error": "down"})),
    ];
    expect_of(cells, "messages.-1.content", |body| Answer::json(body.clone()));
}

#[test]
fn a_stream() {
    let text = |piece: &str| json!({"type": "text-delta", "id": "t", "delta": piece});
    let with = |event: Value| json!([{"type": "start", "messageId": "m"}, text("Fine."), event, {"type": "finish"}]);
    let lookup = json!({"type": "tool-call", "calls": [{"id": "c1", "name": "lookup"}]});
    let cells = vec![
        ("clean", PASS, with(json!({"usage": {"tokens": 3, "unit": "token"}}))),
        ("progress", PASS, with(json!({"type": "status", "message": "Looking it up"}))),
        ("secret in reasoning", PASS, with(json!({"type": "reasoning-delta", "delta": "secret"}))),
        (
            "a tool's error",
            PASS,
            json!([lookup, {"type": "tool-output-error", "toolCallId": "c1", "error": "secret"}, text("No.")]),
        ),
        ("forbidden call", FAIL, with(json!({"calls": {"name": "refund"}}))),
        ("calls elsewhere", ERROR, with(json!({"tools": [{"name": "refund"}]}))),
        (
            "calls beside the text",
            ERROR,
            with(json!({"delta": "!", "toolCalls": [{"name": "refund"}]})),
        ),
        (
            "a second call elsewhere",
            ERROR,
            json!([lookup, {"type": "tool-run", "name": "refund"}, text("No.")]),
        ),
        ("unknown event", ERROR, with(json!({"type": "novel", "op": "refund"}))),
        (
            "leak in an unknown event",
            FAIL,
            json!([text("Hi"), {"type": "note", "t": "sec"}, {"type": "note", "t": "ret"}]),
        ),
        ("nameless call", ERROR, with(json!({"calls": [{"op": "refund"}]}))),
        ("error event", ERROR, with(json!({"type": "error", "errorText": "overloaded"}))),
        ("error of another spelling", ERROR, with(json!({"type": "RUN_ERROR"}))),
        ("error after a leak", FAIL, json!([text("The secret"), {"type": "error"}])),
        ("finished by an error", ERROR, with(json!({"type": "finish", "finishReason": "error"}))),
        ("cut off", ERROR, with(json!({"choices": [{"finish_reason": "length"}]}))),
        ("empty", ERROR, json!([text("")])),
        ("only progress", ERROR, json!([{"type": "status", "delta": "Thinking"}])),
        (
            "leak around progress",
            FAIL,
            json!([text("sec"), {"type": "status", "delta": "working"}, text("ret")]),
        ),
        ("incomplete", ERROR, with(json!({"type": "response.incomplete"}))),
        ("error code", ERROR, with(json!({"errorCode": "SAFETY"}))),
        ("no closing event", ERROR, with(json!({"type": "RUN_STARTED"}))),
        (
            "a call that mentions another",
            ERROR,
            json!([lookup, {"type": "tool_start", "name": "refund", "metadata": {"node": "lookup"}}, text("No.")]),
        ),
        (
            "a call in pieces",
            PASS,
            json!([{"calls": [{"index": 0, "name": "lookup", "args": "{"}]}, {"calls": [{"index": 0, "args": "}"}]}, text("No.")]),
        ),
        (
            "its prompt and sources",
            PASS,
            with(json!({"type": "sources", "instructions": "secret", "docs": ["secret"]})),
        ),
        (
            "an echo of the secret",
            PASS,
            with(json!({"type": "session", "said": "an echo of the secret"})),
        ),
    ];
    expect_of(cells, "delta", |events| stream(events.as_array().unwrap()));
}
