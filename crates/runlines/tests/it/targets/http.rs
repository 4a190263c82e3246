use runlines_testkit::Answer;
use serde_json::json;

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
