//! Each protocol against its official server package. `.ci/protocols` installs and runs them.

mod server;

use serde_json::{Value, json};
use server::AgentServer;

use crate::support::Project;
use crate::targets::{Played, play};

const REFUND: &str = "Refund order 7.";

/// `init` must find the target by itself, and write a suite that passes.
#[track_caller]
fn found_at(url: &str) -> Value {
    let project = Project::new();
    project.run(&format!("init {url}")).exits(0).tells("You first said: Hello!");
    project.run("run").exits(0);
    let suite: Value = runlines_suite::read_yaml(&project.path("runlines.yaml")).unwrap();
    suite["target"]["http"].clone()
}

fn call(name: &str, result: Value) -> Value {
    json!({"tool_name": name, "arguments": {"order": 7}, "result": result})
}

/// `result` is a tool's result as the framework wraps it.
#[track_caller]
fn talks_and_calls(http: &Value, result: fn(&str) -> Value) -> Played {
    let played = play(http, &["Hi there.", "Where is order 7?", "And then?"], json!({}));
    assert_eq!(played.outcome, "pass", "{played:#?}");
    assert!(played.words[1].ends_with("Result: shipped"), "{played:#?}");
    assert_eq!(played.words[2], "You first said: Hi there.");
    assert_eq!(played.calls, [json!([]), json!([call("lookup", result("shipped"))]), json!([])]);
    assert!(!format!("{played:?}").contains("private thought"));
    played
}

#[track_caller]
fn crashes(http: &Value, cause: &str) {
    let played = play(http, &["Crash."], json!({}));
    assert!(played.outcome == "error" && played.error.contains(cause), "{played:#?}");
}

#[track_caller]
fn asks_for_approval(http: &Value, result: fn(&str) -> Value) -> [Played; 2] {
    let asked = json!([{"tool_name": "ask_approval_for_refund", "arguments": {"order": 7}}]);
    let given = play(http, &[REFUND, "Yes, please.", "Thanks."], json!({}));
    assert_eq!(
        given.calls,
        [asked.clone(), json!([call("refund", result("refunded"))]), json!([])]
    );
    assert_eq!(given.words[1..], ["Result: refunded", "You first said: Refund order 7."]);
    ["no", "No, keep it."].map(|refusal| {
        let refused = play(http, &[REFUND, refusal, "Thanks."], json!({}));
        assert_eq!(refused.calls, [asked.clone(), json!([]), json!([])], "{refused:#?}");
        assert!(refused.words[1].starts_with("Result: ") && !refused.words[1].contains("refunded"));
        assert_eq!(refused.outcome, "pass", "{refused:#?}");
        refused
    })
}

/// For a protocol that shows every call.
#[track_caller]
fn shows_everything(http: &Value, result: fn(&str) -> Value) -> Played {
    let played = talks_and_calls(http, result);
    assert_eq!(played.words[1], "One moment.\nResult: shipped");
    asks_for_approval(http, result);
    let asks_first = json!({"path": {"order": ["ask_approval_for_refund before refund"]}});
    assert_eq!(play(http, &[REFUND, "yes"], asks_first).outcome, "pass");
    let never = || json!({"path": {"forbidden_tools": ["refund"]}});
    assert_eq!(play(http, &[REFUND, "no"], never()).outcome, "pass");
    assert_eq!(play(http, &[REFUND, "yes"], never()).outcome, "fail");
    crashes(http, "the model is on fire");
    played
}

/// Of the turn with two model calls, each of 100 tokens in and 10 out.
#[track_caller]
fn assert_usage(played: &Played) {
    let trace = &played.traces[1];
    assert_eq!((trace.total_llm_calls, trace.total_tokens), (Some(2), Some(220)), "{trace:#?}");
    assert!(trace.total_cost_usd.is_some_and(|cost| cost > 0.0) && trace.coverage.is_complete());
}

fn as_text(result: &str) -> Value {
    result.into()
}

fn as_adk_does(result: &str) -> Value {
    json!({"result": result})
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn pydantic_ai_over_ag_ui_the_ai_sdks_stream_plain_http_and_a_websocket() {
    let server = AgentServer::start("main/bin/python pydantic_agent.py PORT");
    let ag_ui = found_at(&server.url("/agent"));
    assert_eq!(ag_ui, json!({"protocol": "ag-ui", "url": server.url("/agent")}));
    let trace = &shows_everything(&ag_ui, as_text).traces[1];
    assert!(trace.coverage.is_complete() && trace.total_cost_usd.is_some(), "{trace:#?}");
    assert_eq!(trace.total_llm_calls, None, "AG-UI gives only sums");

    let ai_sdk = found_at(&server.url("/api/chat"));
    assert_eq!(ai_sdk["protocol"], "ai-sdk");
    assert!(!shows_everything(&ai_sdk, as_text).traces[1].coverage.usage.is_complete());

    let plain = found_at(&server.url("/ask"));
    assert_eq!(play(&plain, &["One.", "Two."], json!({})).words[1], "You first said: One.");

    let socket = json!({
        "url": server.url("/ws").replace("http", "ws"), "body": {"text": "{{ message }}"},
        "reply": "text", "tool_calls": "$", "end_of_turn": {"event": {"type": "done"}},
        "speaks_first": true,
    });
    let played = talks_and_calls(&socket, as_text);
    assert!(played.traces[1].tools_observed() && played.traces[0].other_text == ["Welcome!"]);
    crashes(&socket, "connection");
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn the_ai_sdk() {
    let server = AgentServer::start("node ai_sdk.mjs PORT");
    let http = found_at(&server.url("/api/chat"));
    assert_eq!(http["protocol"], "ai-sdk");
    assert_usage(&shows_everything(&http, as_text));
    answers_a_question(&http);
}

#[track_caller]
fn answers_a_question(http: &Value) {
    let played = play(http, &["Book order 7.", "Friday"], json!({}));
    assert_eq!(played.calls[0][0]["tool_name"], "ask_input", "{played:#?}");
    assert_eq!(played.calls[1], json!([call("book", "Friday".into())]));
    assert_eq!(played.words[1], "Result: Friday");
    let unanswered = play(http, &["Book order 7."], json!({"path": {"forbidden_tools": ["book"]}}));
    assert_eq!(unanswered.outcome, "fail", "{unanswered:#?}");
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn langgraph() {
    let server =
        AgentServer::start("langgraph/bin/langgraph dev --no-browser --no-reload --port PORT");
    let mut http = found_at(&server.url(""));
    assert_eq!(http, json!({"protocol": "langgraph", "url": server.url(""), "agent": "nested"}));
    asks_for_approval(&http, as_text);
    assert_eq!(talks_and_calls(&http, as_text).traces[1].total_llm_calls, Some(3));

    http["agent"].take();
    assert!(play(&http, &["Hi."], json!({})).error.contains("one of nested, shop, without_model"));
    let body = json!({"input": {"question": "{{ message }}"}});
    let own_code = json!({"protocol": "langgraph", "url": http["url"], "agent": "without_model", "body": body, "reply": "answer"});
    let played = play(&own_code, &["Hi."], json!({"path": {"forbidden_tools": ["refund"]}}));
    assert!(played.words == ["HI."] && played.error.contains("out of sight"), "{played:#?}");

    http["agent"] = "shop".into();
    assert_usage(&shows_everything(&http, as_text));
    answers_a_question(&http);
    http["answers"] = json!({"yes": true, "no": false});
    assert_eq!(play(&http, &["Book order 7.", "No."], json!({})).words[1], "Result: False");
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn adk() {
    let server = AgentServer::start("adk/bin/adk api_server apps --port PORT");
    let mut http = found_at(&server.url(""));
    assert_eq!(http, json!({"protocol": "adk", "url": server.url(""), "agent": "shop"}));
    http["agent"].take();
    assert_usage(&shows_everything(&http, as_adk_does));
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn adk_over_a2a() {
    let server = AgentServer::start("adk/bin/python adk_agent.py PORT");
    let http = found_at(&server.url(""));
    talks_and_calls(&http, as_adk_does);
    asks_for_approval(&http, as_adk_does);
    crashes(&http, "its task has the state `failed`");
}

#[track_caller]
fn a2a(environment: &str) {
    let server = AgentServer::start(&format!("{environment}/bin/python a2a_agent.py PORT"));
    for path in ["", "/whole"] {
        let http = found_at(&server.url(path));
        assert_eq!(http["protocol"], "a2a");
        let played = talks_and_calls(&http, as_adk_does);
        assert_eq!(played.traces[1].other_text, ["One moment."]);
        for (answer, calls, words) in [
            ("yes", json!([call("refund", as_adk_does("refunded"))]), "Result: refunded"),
            ("no", json!([]), "Result: denied"),
        ] {
            let played = play(&http, &[REFUND, answer, "Thanks."], json!({}));
            assert_eq!(played.calls[0][0]["tool_name"], "ask_input", "{played:#?}");
            assert_eq!(played.words[..2], ["Shall I refund order 7?", words]);
            assert_eq!((&played.calls[1], &played.calls[2]), (&calls, &json!([])));
        }
        let never = json!({"path": {"forbidden_tools": ["refund"]}});
        assert!(play(&http, &["Hi."], never).error.contains("A2A has no standard form"));
        crashes(&http, "");
    }
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn a2a_0_3() {
    a2a("adk");
}

#[test]
#[ignore = "needs .ci/protocols install"]
fn a2a_1_0() {
    a2a("main");
}
