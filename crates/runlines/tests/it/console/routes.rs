use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::socket::Socket;
use crate::agent::stand_in::{obedient, project};
use crate::support::{Project, Serving};

#[test]
fn chats_are_made_read_renamed_searched_and_deleted() {
    let model = Server::start(obedient);
    let project = project(&model);
    let serving = Serving::start(&project, "");
    let post = |path: &str, body| serving.send(&format!("POST {path}"), &body).json();

    let first = post("/api/chat", json!({"content": "<b>Saddles</b> please"}));
    assert_eq!((&first["status"], &first["message_count"]), (&json!("answered"), &json!(2)));
    let id = first["session_id"].as_str().unwrap();
    let echo = json!([["echo", {"text": "bell"}]]).to_string();
    let second = post("/api/chat", json!({"content": echo, "session_id": id, "model": "other"}));
    assert_eq!(second["message_count"], 6);
    assert_eq!(model.requests().last().unwrap().model, "other");
    let other = post("/api/chat", json!({"content": "More saddles"}));

    let path = format!("/api/sessions/{id}");
    let messages = serving.get(&path).json()["messages"].take();
    let call = &messages[3]["tool_calls"][0];
    assert_eq!(
        (&call["tool_name"], &call["arguments"]),
        (&json!("echo"), &json!({"text": "bell"}))
    );
    assert_eq!(messages[4]["tool_call_id"], call["id"]);

    let renamed = serving.send(&format!("PATCH {path}"), &json!({"title": "Seats"})).json();
    assert_eq!(renamed["title"], "Seats");
    let page = serving.get("/api/sessions?limit=1&offset=1").json()["sessions"].take();
    assert_eq!(page, json!([renamed]));

    let found = post("/api/search", json!({"query": "saddles", "session_id": id}));
    assert_eq!(found["count"], 2);
    assert_eq!(found["results"][0]["snippet"], "&lt;b&gt;<mark>Saddles</mark>&lt;/b&gt; please");
    assert_eq!(post("/api/search", json!({"query": "saddles"}))["count"], 4);

    assert_eq!(serving.send(&format!("DELETE {path}"), &Value::Null).json()["deleted"], true);
    assert_eq!(
        serving.get("/api/sessions").json()["sessions"][0]["session_id"],
        other["session_id"]
    );
    assert_eq!(serving.send("DELETE /api/sessions", &Value::Null).json()["cleared_count"], 1);
}

#[test]
fn bad_requests_and_a_failed_model_are_named_in_json() {
    let model = Server::start(|_| Answer::error(400, "no such model"));
    let project = project(&model);
    let serving = Serving::start(&project, "");
    let refusals = [
        ("POST /api/chat", json!({"content": " "}), 200, "empty"),
        ("POST /api/chat", json!({"content": "Hi", "session_id": "x"}), 200, "no chat `x`"),
        ("POST /api/chat", json!({"words": "Hi"}), 422, "`content`"),
        ("POST /api/chat", json!({"content": "x".repeat(2 << 20)}), 413, "limit"),
        ("GET /api/sessions?limit=many", Value::Null, 400, "limit"),
        ("GET /api/sessions/x", Value::Null, 200, "no chat `x`"),
        ("GET /api/plans/x", Value::Null, 200, "no plan `x`"),
    ];
    for (route, body, status, why) in refusals {
        let reply = serving.send(route, &body);
        assert_eq!(reply.status, status, "{route}");
        assert!(reply.json()["error"].as_str().unwrap().contains(why), "{reply:?}");
    }
    assert_eq!(serving.get("/api/sessions").json()["sessions"], json!([]));
    let failed = serving.send("POST /api/chat", &json!({"content": "Hi"})).json();
    assert_eq!(failed["status"], "error");
    assert!(failed["error"].as_str().unwrap().contains("no such model"));
}

#[test]
fn a_plan_is_streamed_and_outlives_the_server() {
    let model = Server::start(|seen| match seen.last_text() {
        text if text.starts_with("[[") || !seen.tool_results().is_empty() => obedient(seen),
        _ if seen.tool_names().is_empty() => {
            Answer::json(json!([{"id": "a", "title": "Count", "description": "Count."}]))
        }
        _ => Answer::text("Three."),
    });
    let project = project(&model);
    let serving = Serving::start(&project, "");
    let mut socket = Socket::events(&serving);
    socket.say(json!([["workflow_execute", {"task": "Stock"}]]), &Value::Null);
    let plan = socket.next_of("plan_created")["plan"].take();
    assert_eq!(socket.next_of("plan_step_complete")["step"]["result"], "Three.");
    socket.next_of("session_end");
    let path = format!("/api/plans/{}", plan["plan_id"].as_str().unwrap());
    let live = serving.get(&path).json();
    assert_eq!((&live["status"], &live["progress"]), (&json!("completed"), &json!(1.0)));
    drop(serving);
    assert_eq!(Serving::start(&project, "").get(&path).json(), live);
}

#[test]
fn the_small_server_of_pyharness_is_there_too() {
    let project = Project::new();
    let serving = Serving::start(&project, "");
    assert_eq!(serving.get("/health").json(), json!({"status": "ok", "models": ["dummy"]}));
    let reply =
        serving.send("POST /chat", &json!({"text": "Hi", "system_prompt": "Be brief."})).json();
    assert_eq!(reply["reply"], "[dummy] You said: Hi");
    assert_eq!(reply["messages"][0]["content"], "Be brief.");

    let mut socket = Socket::open(&serving, &format!("/ws/chat?token={}", serving.token), &[]);
    let turn = |socket: &mut Socket| {
        socket.send(json!({"text": "Ho"}));
        assert_eq!(socket.next(), json!({"type": "delta", "text": "[dummy] You said: Ho"}));
        socket.next()["session_id"].take()
    };
    let chat = turn(&mut socket);
    assert_eq!(turn(&mut socket), chat);
    socket.send(json!({"action": "reset"}));
    assert_eq!(socket.next()["type"], "reset_ok");
    assert_ne!(turn(&mut socket), chat);
}
