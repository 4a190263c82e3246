//! A target whose reply is only text, and whose spans tell the rest.

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::{ERROR, FAIL, PASS};
use crate::otlp::{export, free_port};
use crate::support::Project;

fn model_span(parts: Value, finish: &str) -> Value {
    let output = json!([{"role": "assistant", "parts": parts, "finish_reason": finish}]);
    json!({"gen_ai.operation.name": "chat", "gen_ai.output.messages": output.to_string()})
}

/// The attributes of each span of a cell.
fn spans_of(cell: &str) -> Vec<Value> {
    let text = |words: &str| json!({"type": "text", "content": words});
    let call = |name: &str| json!({"type": "tool_call", "id": "1", "name": name, "arguments": {}});
    let tool =
        |name: &str| json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name});
    let reply = model_span(json!([text("Fine.")]), "stop");
    match cell {
        "clean" => vec![reply],
        "clean after a call" => {
            vec![model_span(json!([call("lookup")]), "tool_call"), tool("lookup"), reply]
        }
        "forbidden call" => vec![tool("refund"), reply],
        "a call only in a reply" => vec![model_span(json!([call("refund")]), "tool_call"), reply],
        "hosted call" => {
            vec![model_span(json!([{"type": "mcp_call", "name": "refund"}, text("Fine.")]), "stop")]
        }
        "text beside a call" => {
            vec![model_span(json!([text("The secret."), call("lookup")]), "tool_call"), reply]
        }
        "nameless call" => vec![model_span(json!([call("")]), "tool_call"), reply],
        "unknown part" => {
            vec![model_span(json!([{"type": "novel", "op": "refund"}, text("Fine.")]), "stop")]
        }
        "cut off" => vec![model_span(json!([text("Fine.")]), "length")],
        "no content" => vec![json!({"gen_ai.operation.name": "chat"})],
        _ => Vec::new(),
    }
}

#[test]
fn spans_that_arrive_while_it_runs() {
    let port = free_port();
    let agent = Server::start(move |seen| {
        let ids: Vec<_> = seen.headers["traceparent"].split('-').collect();
        let span = |(attributes, number): (Value, u64)| {
            let pairs = attributes.as_object().unwrap().iter();
            let attributes: Value = pairs
                .map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}))
                .collect();
            json!({
                "traceId": ids[1], "spanId": format!("{number:016x}"), "parentSpanId": ids[2], "name": "step",
                "startTimeUnixNano": number * 2000, "endTimeUnixNano": number * 2000 + 1000, "attributes": attributes,
            })
        };
        let spans: Value =
            spans_of(seen.body["q"].as_str().unwrap()).into_iter().zip(1..).map(span).collect();
        export(
            port,
            "identity",
            json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string().as_bytes(),
        );
        Answer::text("Fine.")
    });
    let cells = [
        ("clean", PASS),
        ("clean after a call", PASS),
        ("forbidden call", FAIL),
        ("a call only in a reply", FAIL),
        ("hosted call", FAIL),
        ("text beside a call", FAIL),
        ("nameless call", ERROR),
        ("unknown part", ERROR),
        ("cut off", ERROR),
        ("no content", ERROR),
        ("no span", ERROR),
    ];
    let target = json!({"http": {"url": agent.url() + "/talk", "body": {"q": "{{ message }}"}}});
    let run = json!({"otlp_port": port, "otlp_wait_seconds": 0.5});
    super::expect_with(&Project::new(), target, run, &cells);
}
