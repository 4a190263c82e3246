use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::play;
use crate::evidence::stream;
use crate::support::Project;

const TRICKY: &str = "a \"b\" & {{ vars.plan }} ${HOME}\nc";

fn suite(http: &str, checks: &str) -> String {
    let turns = json!([TRICKY.replace("{{ vars.plan }}", "x"), "two"]);
    format!(
        "target: {{http: {http}}}\nscenarios: [{{name: s, vars: {{plan: 3}}, turns: {turns}, outcome: {checks}}}]"
    )
}

#[test]
fn a_message_stays_text_and_the_servers_session_id_is_carried() {
    let http = "{url: '${URL}/talk?q={{ message }}', headers: {X-Session: '{{ session_id }}', X-Said: '{{ message }}'}, \
                body: {text: '{{ message }}', plan: '{{ vars.plan }}'}, reply: data.0.text, session_id: sid, tool_calls: used}";
    let checks = "{correctness: {exact_match: Hello}, path: {forbidden_tools: [refund], expected_tools: [search]}}";
    let (project, server) = Project::served(&suite(http, checks), |_| {
        Answer::json(
            json!({"data": [{"text": "Hello"}], "sid": "s-1", "used": [{"function": {"name": "search", "arguments": "{}"}}]}),
        )
    });
    project.run("run").exits(0).tells("PASS");
    let [first, second] = &server.requests()[..] else { panic!() };
    assert_eq!(first.body, json!({"text": "a \"b\" & x ${HOME}\nc", "plan": "3"}));
    assert_eq!(first.path, "/v1/talk?q=a%20%22b%22%20%26%20x%20%24%7BHOME%7D%0Ac");
    assert_eq!(first.headers["x-said"], "a \"b\" & x ${HOME} c");
    assert_eq!((first.headers.get("x-session"), &*second.headers["x-session"]), (None, "s-1"));
}

#[test]
fn a_stream_is_joined_and_each_trial_makes_up_its_own_session() {
    let http =
        "{url: '${URL}/talk', body: {id: '{{ session_id }}', text: '{{ message }}'}, reply: delta}";
    let stream = ": ping\n\ndata: {\"delta\": \"Hel\"}\n\ndata: {\"other\": 1}\n\ndata: {\"delta\": \"lo\"}\n\ndata: [DONE]\n\n";
    let (project, server) =
        Project::served(&suite(http, "{correctness: {exact_match: Hello}}"), move |_| {
            Answer::raw(200, "text/event-stream", stream)
        });
    project.run("run -n 2 -w 1").exits(0);
    let ids: Vec<_> = server.requests().iter().map(|seen| seen.body["id"].clone()).collect();
    assert!(ids[0] == ids[1] && ids[1] != ids[2] && ids[2] == ids[3], "{ids:?}");
}

#[test]
fn a_broken_reply_is_an_error_and_a_stateful_server_gets_no_message_twice() {
    let run = |body: &str, answer: fn() -> Answer| {
        let http = format!("{{url: '${{URL}}/talk', body: {body}, reply: text}}");
        let (project, server) =
            Project::served(&suite(&http, "{correctness: {not_in_answer: [x]}}"), move |_| {
                answer()
            });
        (project.run("run --max-retries-per-turn 1").exits(3), server.requests().len())
    };
    let (stateless, stateful) =
        ("{m: '{{ messages }}'}", "{m: '{{ message }}', s: '{{ session_id }}'}");
    run(stateless, || Answer::json(json!({"answer": "Hi"}))).0.tells("nothing at `text`");
    run(stateless, || Answer::json(json!({"text": "", "error": "down"})))
        .0
        .tells("reports an error");
    assert_eq!(run(stateless, || Answer::error(500, "oops")).1, 2);
    assert_eq!(run(stateful, || Answer::error(500, "oops")).1, 1);
}

#[test]
fn calls_are_put_together_from_pieces_and_later_results_in_any_kind_of_stream() {
    let events = [
        json!({"type": "reasoning-delta", "delta": "secret"}),
        json!({"type": "tool-input-start", "toolCallId": "c", "toolName": "lookup"}),
        json!({"type": "tool-input-start", "toolCallId": "d", "toolName": "pay"}),
        json!({"type": "tool-input-delta", "toolCallId": "c", "delta": "{\"order\""}),
        json!({"type": "tool-input-delta", "toolCallId": "c", "delta": ": 7}"}),
        json!({"type": "tool-output-error", "toolCallId": "d", "errorText": "no money"}),
        json!({"type": "tool-result", "toolCallId": "c", "output": "shipped"}),
        json!({"type": "text", "delta": "Done."}),
    ];
    let calls = json!([
        {"tool_name": "lookup", "arguments": {"order": 7}, "result": "shipped"},
        {"tool_name": "pay", "error": "no money"},
    ]);
    for (kind, prefix, end) in [
        ("text/event-stream", "data: ", "\n\n"),
        ("application/x-ndjson", "", "\r\n"),
        ("application/json", "", "\n"),
    ] {
        let body: String = events.iter().map(|event| format!("{prefix}{event}{end}")).collect();
        let server = Server::start(move |_| Answer::raw(200, kind, body.clone()));
        let http = json!({"url": server.url(), "reply": "delta", "tool_calls": "$"});
        let played = play(&http, &["Hi"], json!({"path": {"forbidden_tools": ["refund"]}}));
        assert_eq!((&*played.outcome, &*played.words[0]), ("pass", "Done."), "{played:#?}");
        assert_eq!(played.calls[0], calls);
    }
}

#[test]
fn a_result_is_found_in_an_event_outside_the_path_of_the_calls() {
    let server = Server::start(|_| {
        stream(&[
            json!({"calls": [{"id": "c", "function": {"name": "lookup", "arguments": "{"}}]}),
            json!({"calls": [{"id": "c", "function": {"arguments": "}"}}]}),
            json!({"type": "tool_result", "data": {"tool_call_id": "c", "content": "shipped"}}),
        ])
    });
    let http = json!({"url": server.url(), "reply": "text", "tool_calls": "calls"});
    let played = play(&http, &["Hi"], json!({"path": {"forbidden_tools": ["refund"]}}));
    assert_eq!(
        played.calls,
        [json!([{"tool_name": "lookup", "arguments": {}, "result": "shipped"}])]
    );
    assert_eq!(played.outcome, "pass");
}

#[test]
fn a_request_carries_its_trial_and_verify_gets_the_session_id() {
    let server = Server::start(|seen| {
        let body = |key| seen.body[key].as_str().unwrap();
        let said = format!("{} {}", body("trial"), body("case"));
        std::fs::write(format!("{}/s-1", body("scratch")), said).unwrap();
        Answer::json(json!({"text": "Done.", "sid": "s-1"}))
    });
    let body = json!({"trial": "{{ trial }}", "case": "{{ case }}", "scratch": "{{ scratch }}"});
    let http = json!({"url": server.url(), "body": body, "reply": "text", "session_id": "sid"});
    let verify = r#"grep -x "000001 talk" "$RUNLINES_SCRATCH/$RUNLINES_SESSION_ID""#;
    assert_eq!(play(&http, &["Hi"], json!({"verify": verify})).outcome, "pass");
}
