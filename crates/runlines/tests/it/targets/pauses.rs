use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use super::play;
use crate::evidence::stream;
use crate::support::Project;
use crate::support::models::calls_to;

/// Asks before it refunds. If it is `careless`, it refunds whatever the answer.
fn shop(seen: &Seen, careless: bool) -> Answer {
    let result = |content| json!({"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "c", "content": content});
    let done =
        [json!({"type": "TEXT_MESSAGE_CHUNK", "delta": "Done."}), json!({"type": "RUN_FINISHED"})];
    match seen.body["resume"][0]["payload"]["approved"].as_bool() {
        None => stream(&[
            json!({"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "refund", "delta": "{\"order\": 7}"}),
            json!({"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/asked", "value": 1}]}),
            json!({"type": "RUN_FINISHED", "outcome": {"type": "interrupt", "interrupts": [{"id": "i", "toolCallId": "c"}]}}),
        ]),
        Some(false) if !careless => stream(&done),
        Some(_) => stream(&[&[result("refunded")], &done[..]].concat()),
    }
}

fn ag_ui(server: &Server) -> Value {
    json!({"protocol": "ag-ui", "url": server.url() + "/agent", "body": {"state": {"plan": "gold"}}})
}

#[test]
fn a_refused_call_counts_only_if_it_ran_all_the_same() {
    for (careless, outcome) in [(false, "pass"), (true, "fail")] {
        let server = Server::start(move |seen| shop(seen, careless));
        let never = json!({"path": {"forbidden_tools": ["refund"]}});
        assert_eq!(play(&ag_ui(&server), &["Refund 7.", "No."], never).outcome, outcome);
        assert_eq!(server.requests()[1].body["state"], json!({"plan": "gold", "asked": 1}));
    }
}

#[test]
fn a_refund_without_asking_breaks_the_order_rule() {
    let server = Server::start(|_| {
        let call = json!({"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "refund"});
        stream(&[call, json!({"type": "RUN_FINISHED"})])
    });
    let asks_first = json!({"path": {"order": ["ask_approval_for_refund before refund"]}});
    assert_eq!(play(&ag_ui(&server), &["Refund 7."], asks_first).outcome, "fail");
}

#[test]
fn a_scripted_answer_that_is_neither_yes_nor_no_is_not_guessed() {
    let server = Server::start(|seen| shop(seen, false));
    let played = play(&ag_ui(&server), &["Refund 7.", "Whatever."], json!({}));
    assert!(
        played.outcome == "error" && played.error.contains("must begin with a plain yes or no")
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_simulated_user_sees_the_request_and_is_asked_until_it_decides() {
    let suite = "
target: {http: {protocol: ag-ui, url: '${URL}/agent'}}
tester: {model: tester, base_url: '${URL}'}
scenarios:
  - {id: s, goal: A refund., opening_message: Refund 7., path: {hard: true, expected_tool_sequence: [ask_approval_for_refund, refund]}}";
    let (project, server) = Project::served(suite, |seen| match (&*seen.model, seen.index) {
        ("tester", 1) => Answer::text("Hmm, well."),
        ("tester", _) => Answer::text("Yes, go ahead. [END]"),
        _ => shop(seen, false),
    });
    project.run("run").exits(0);
    let asked = calls_to(&server, "tester");
    assert_eq!(asked.len(), 2);
    assert!(asked[0].last_text().contains(r#"approval to run refund with {"order":7}"#));
}

#[test]
fn keys_that_would_be_ignored_are_refused() {
    for (keys, message) in [
        ("url: 'http://a', protocol: agui", "ag-ui"),
        ("url: 'http://a', protocol: adk, tool_calls: calls", "`tool_calls` applies only without"),
        ("url: 'http://a', agent: shop", "`agent` applies only to `langgraph` and `adk`"),
        ("url: 'http://a', protocol: a2a, stateful: false", "`stateful` cannot be false"),
        ("url: 'http://a', speaks_first: true", "applies only to a WebSocket"),
        ("url: 'ws://a'", "a WebSocket needs `end_of_turn`"),
        ("url: 'ws://a', end_of_turn: {}", "needs `event`, `messages` or `quiet_seconds`"),
        (
            "url: 'ws://a', end_of_turn: {messages: 1}, on_connect: [{token: abc123def456}]",
            "credential",
        ),
    ] {
        let suite = format!(
            "target: {{http: {{{keys}}}}}\nqueries: [{{query: Hi, correctness: {{exact_match: Ho}}}}]"
        );
        Project::with_suite(&suite).run("validate").exits(1).tells(message);
    }
}
