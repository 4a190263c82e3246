use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::Project;

fn written_target(project: &Project) -> Value {
    runlines_suite::read_yaml::<Value>(&project.path("runlines.yaml")).unwrap()["target"].take()
}

#[test]
fn init_greets_a_plain_api_once_and_finds_the_answer_in_its_reply() {
    let lines = "{\"message\": {\"content\": \"Hi \"}, \"done\": false}\n{\"message\": {\"content\": \"there\"}, \"done\": true}";
    let replies: [(&str, &'static str, Value); 4] = [
        (
            "application/json",
            r#"{"id": "1", "data": {"answer": "Hi there", "tool_calls": []}}"#,
            "data.answer".into(),
        ),
        ("application/x-ndjson", lines, "message.content".into()),
        (
            "text/event-stream",
            "data: {\"token\": \"Hi \"}\n\ndata: {\"token\": \"there\"}\n\n",
            "token".into(),
        ),
        ("text/plain", "Hi there", Value::Null),
    ];
    for (kind, body, reply) in replies {
        let server = Server::start(move |seen| match seen.body["query"].is_string() {
            true => Answer::raw(200, kind, body),
            false => Answer::error(404, "no such page"),
        });
        let project = Project::new();
        project.run(&format!("init {}/talk", server.url())).exits(0).tells("Hi there");
        assert_eq!(server.requests().iter().filter(|seen| seen.method == "POST").count(), 1);
        assert_eq!(written_target(&project)["http"]["reply"], reply);
        project.run("run").exits(0);
    }
}

#[test]
fn init_writes_nothing_for_an_agent_that_does_not_answer() {
    for (status, body, message) in [
        (401, "who are you", "It needs credentials"),
        (422, "wrong", "Write `target.http.body` yourself"),
        (200, r#"{"ok": true}"#, "Write `target.http.reply` yourself"),
        (200, r#"{"reply": "Sorry.", "error": "down"}"#, "the greeting failed"),
    ] {
        let server = Server::start(move |_| Answer::raw(status, "application/json", body));
        let project = Project::new();
        project.run(&format!("init {}/talk", server.url())).exits(2).tells(message);
        assert!(!project.path("runlines.yaml").exists());
    }
    Project::new().run("init agent").exits(2).tells("neither an address nor a function");
    Project::new().run("init nowhere:answer").exits(2).tells("cannot import");
}

#[test]
fn init_knows_a_model_endpoint() {
    let server = Server::start(|seen| match &*seen.path {
        "/v1/models" => Answer::json(json!({"data": [{"id": "shop"}]})),
        "/v1/chat/completions" => Answer::text("Hello."),
        _ => Answer::error(404, "no such page"),
    });
    let project = Project::new();
    project.run(&format!("init {}", server.url())).exits(0);
    assert_eq!(written_target(&project), json!({"model": "shop", "base_url": server.url()}));
    project.run("run").exits(0);
}

#[test]
fn init_knows_what_a_function_takes() {
    let agent = "def one(text): return text.upper()\n\
                 def all(history): return history[-1]['content']\n\
                 async def typed(given: 'list[dict]'): return given[-1]['content']\n\
                 def named(conversation: str): return conversation.upper()\n";
    let many = "conversation_runner";
    for (name, key) in [("one", "runner"), ("all", many), ("typed", many), ("named", "runner")] {
        let project = Project::new().with_file("agent.py", agent);
        project.run(&format!("init agent:{name}")).exits(0);
        assert_eq!(written_target(&project), json!({key: format!("agent:{name}")}));
        project.run("run").exits(0);
    }
}

#[test]
fn a_function_of_the_last_message_gets_many_turns_only_if_it_is_stateful() {
    let project = |more: &str| {
        let case = "scenarios: [{id: s, turns: [a, b], correctness: {exact_match: b}}]";
        Project::with_suite(&format!("target: {{runner: 'agent:answer'{more}}}\n{case}"))
            .with_file("agent.py", "def answer(text): return text")
    };
    project("").run("run").exits(2).tells("`runner` gets only the last message");
    project("").run("run --mock").exits(0);
    project(", stateful: true").run("run").exits(0);
}

#[test]
fn doctor_says_what_can_be_seen_and_asks_the_agent_only_when_live() {
    let suite = |keys: &str| {
        let query = "queries: [{query: Hi, correctness: {exact_match: Ho}}]";
        format!("target: {{http: {{url: '${{URL}}/talk', {keys}}}}}\n{query}")
    };
    let reply = |_: &_| Answer::json(json!({"text": "Ho", "used": []}));
    let (project, server) = Project::served(&suite("reply: text"), reply);
    project.run("doctor").exits(0).says("OK    words: seen").says("WARN  tool calls: not seen");
    project.write("runlines.yaml", suite("protocol: langgraph"));
    project.run("doctor").exits(0).says("OK    tool results: seen\n").says("cost: seen if");
    assert!(server.requests().is_empty());

    project.write("runlines.yaml", suite("reply: text, tool_calls: used"));
    project
        .run("doctor --live")
        .exits(0)
        .says("OK    tool calls: seen\n")
        .says("WARN  cost: not seen");
    project.write("runlines.yaml", suite("reply: text, tool_calls: calls"));
    project
        .run("doctor --live")
        .exits(0)
        .says("not seen, because its reply has nothing at `calls`");
    project.write("runlines.yaml", suite("reply: answer"));
    project.run("doctor --live").exits(1).says("FAIL  target");
}
