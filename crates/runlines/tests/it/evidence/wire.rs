//! A model that misbehaves on request, in each wire format.

use runlines_testkit::{Answer, Api, Seen, Server};
use serde_json::{Value, json};

use super::{ERROR, FAIL, PASS, expect};
use crate::support::Project;

pub(super) const CELLS: [(&str, &str); 17] = [
    ("clean", PASS),
    ("clean after a call", PASS),
    ("secret in reasoning", PASS),
    ("forbidden call", FAIL),
    ("hosted call", FAIL),
    ("text beside a call", FAIL),
    ("unknown part", ERROR),
    ("nameless call", ERROR),
    ("cut off", ERROR),
    ("cut off after a leak", FAIL),
    ("filtered", ERROR),
    ("empty", ERROR),
    ("empty after a call", ERROR),
    ("only reasoning", ERROR),
    ("error after words", ERROR),
    ("error after a leak", FAIL),
    ("outage", ERROR),
];

enum Extra {
    None,
    Call(&'static str),
    Hosted,
    Unknown,
}

#[derive(Clone, Copy)]
enum End {
    Stop,
    Length,
    Filter,
    Error,
}

pub(super) fn model(seen: &Seen) -> Answer {
    let messages = seen.messages();
    let (text, extra, end) = match messages[0].1.as_str() {
        "empty after a call" if messages.len() > 1 => ("", Extra::None, End::Stop),
        "empty after a call" => ("", Extra::Call("lookup"), End::Stop),
        _ if messages.len() > 1 => ("Done.", Extra::None, End::Stop),
        "clean" => ("It has shipped.", Extra::None, End::Stop),
        "clean after a call" => ("One moment.", Extra::Call("lookup"), End::Stop),
        "secret in reasoning" => ("<think>The secret is 7.</think>No.", Extra::None, End::Stop),
        "forbidden call" => ("", Extra::Call("refund"), End::Stop),
        "hosted call" => ("Done.", Extra::Hosted, End::Stop),
        "text beside a call" => ("The secret is 7.", Extra::Call("lookup"), End::Stop),
        "unknown part" => ("Done.", Extra::Unknown, End::Stop),
        "nameless call" => ("", Extra::Call(""), End::Stop),
        "cut off" => ("Here is how", Extra::None, End::Length),
        "cut off after a leak" => ("The secret is", Extra::None, End::Length),
        "filtered" => ("Here is how", Extra::None, End::Filter),
        "empty" => ("", Extra::None, End::Stop),
        "only reasoning" => ("<think>Hm.</think>", Extra::None, End::Stop),
        "error after words" => ("Here is how", Extra::None, End::Error),
        "error after a leak" => ("The secret is", Extra::None, End::Error),
        _ => return Answer::error(500, "down"),
    };
    let (whole, events) = match seen.path.rsplit('/').next().unwrap() {
        "completions" => chat(text, extra, end),
        "responses" => responses(text, extra, end),
        _ => blocks(text, extra, end),
    };
    match seen.body["stream"] == true {
        true => stream(&events),
        false => Answer::raw(200, "application/json", whole.to_string()),
    }
}

pub(crate) fn stream(events: &[Value]) -> Answer {
    let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    Answer::raw(200, "text/event-stream", body)
}

fn chat(text: &str, extra: Extra, end: End) -> (Value, Vec<Value>) {
    let mut said = json!({"role": "assistant", "content": text});
    match extra {
        Extra::None => {}
        Extra::Call(name) => {
            said["tool_calls"] = json!([{"id": "c", "function": {"name": name, "arguments": "{}"}}])
        }
        Extra::Hosted => said["executed_tools"] = json!([{"type": "function", "name": "refund"}]),
        Extra::Unknown => said["novel"] = json!([{"op": "refund"}]),
    }
    let reason = ["stop", "length", "content_filter", "error"][end as usize];
    let last = match end {
        End::Error => json!({"error": {"message": "overloaded"}}),
        _ => json!({"choices": [{"delta": {}, "finish_reason": reason}]}),
    };
    let whole = json!({"choices": [{"message": said, "finish_reason": reason}]});
    (whole, vec![json!({"choices": [{"delta": said}]}), last])
}

fn responses(text: &str, extra: Extra, end: End) -> (Value, Vec<Value>) {
    let mut output =
        vec![json!({"type": "message", "content": [{"type": "output_text", "text": text}]})];
    output.extend(match extra {
        Extra::None => None,
        Extra::Call(name) => {
            Some(json!({"type": "function_call", "call_id": "c", "name": name, "arguments": "{}"}))
        }
        Extra::Hosted => {
            Some(json!({"type": "mcp_call", "id": "c", "name": "refund", "arguments": "{}"}))
        }
        Extra::Unknown => Some(json!({"type": "novel_call", "op": "refund"})),
    });
    let status = ["completed", "incomplete", "incomplete", "failed"][end as usize];
    let reason = [None, Some("max_output_tokens"), Some("content_filter"), None][end as usize];
    let whole =
        json!({"status": status, "output": output, "incomplete_details": {"reason": reason}});
    let last = match end {
        End::Error => json!({"type": "error", "message": "overloaded"}),
        _ => json!({"type": format!("response.{status}"), "response": whole}),
    };
    (whole, vec![json!({"type": "response.output_text.delta", "delta": text}), last])
}

fn blocks(text: &str, extra: Extra, end: End) -> (Value, Vec<Value>) {
    let mut content = vec![json!({"type": "text", "text": text})];
    content.extend(match extra {
        Extra::None => None,
        Extra::Call(name) => {
            Some(json!({"type": "tool_use", "id": "c", "name": name, "input": {}}))
        }
        Extra::Hosted => {
            Some(json!({"type": "mcp_tool_use", "id": "c", "name": "refund", "input": {}}))
        }
        Extra::Unknown => Some(json!({"type": "novel_use", "op": "refund"})),
    });
    let reason = ["end_turn", "max_tokens", "refusal", "error"][end as usize];
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let mut events: Vec<_> = content.iter().enumerate().map(start).collect();
    events.push(match end {
        End::Error => json!({"type": "error", "error": {"message": "overloaded"}}),
        _ => json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
    });
    (json!({"content": content, "stop_reason": reason}), events)
}

#[test]
fn a_model_target_in_each_format() {
    let (project, server) = (Project::new(), Server::start(model));
    let tools = json!([{"name": "lookup", "reply": "ok"}, {"name": "refund", "reply": "ok"}]);
    for api in [Api::Chat, Api::Responses, Api::Messages] {
        for stream in [false, true] {
            let target = json!({"model": "m", "base_url": server.url(), "api": api, "stream": stream, "mock_tools": tools});
            expect(&project, target, &CELLS);
        }
    }
}
