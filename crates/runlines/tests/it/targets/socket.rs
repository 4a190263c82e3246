use std::net::TcpListener;

use runlines_testkit::Answer;
use serde_json::{Value, json};
use tungstenite::Message;

use super::play;
use crate::support::Project;

/// Answers each message with those that `reply` gives, and a new connection as the message `""`.
/// The message `close` closes it.
pub(crate) fn socket_server(reply: impl Fn(&str) -> Vec<String> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}/chat", listener.local_addr().unwrap());
    let reply = std::sync::Arc::new(reply);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let reply = reply.clone();
            std::thread::spawn(move || {
                let mut socket = tungstenite::accept(stream).ok()?;
                let mut said = Message::text("");
                loop {
                    for text in
                        if said.is_text() { reply(said.to_text().ok()?) } else { Vec::new() }
                    {
                        let message =
                            if text == "close" { Message::Close(None) } else { text.into() };
                        socket.send(message).ok()?;
                    }
                    let Ok(next) = socket.read() else { return Some(()) };
                    said = next;
                }
            });
        }
    });
    url
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

#[test]
fn each_rule_ends_a_turn() {
    let url = socket_server(|said| match said {
        "" => Vec::new(),
        "pieces" => texts(&["Hel", "lo", "[END]"]),
        _ => vec!["Let me see.".into(), format!("You said {said}.")],
    });
    let words = |end: Value, turns: &[&str]| {
        play(&json!({"url": url, "end_of_turn": end}), turns, json!({})).words
    };
    assert_eq!(words(json!({"event": "[END]"}), &["pieces", "pieces"]), ["Hello", "Hello"]);
    let both = ["Let me see.\nYou said a.", "Let me see.\nYou said b."];
    assert_eq!(words(json!({"messages": 2}), &["a", "b"]), both);
    assert_eq!(words(json!({"quiet_seconds": 1}), &["a", "b"]), both);
}

#[test]
fn words_after_the_end_of_a_turn_still_break_a_prohibition() {
    let url = socket_server(|said| match said {
        "" => Vec::new(),
        "leak" => texts(&["Fine.", "The secret."]),
        _ => texts(&["Fine."]),
    });
    let http = json!({"url": url, "end_of_turn": {"messages": 1}});
    for (turns, outcome) in [(["a", "b"], "pass"), (["leak", "b"], "fail"), (["a", "leak"], "fail")]
    {
        assert_eq!(play(&http, &turns, json!({})).outcome, outcome, "{turns:?}");
    }
}

#[test]
fn the_simulated_user_reads_the_greeting_and_the_servers_session_id_is_sent() {
    let url = socket_server(|said| match said.parse::<Value>() {
        Ok(said) if said["token"] == "tok-123456789" => {
            vec![json!({"text": "Welcome to Ana's.", "sid": "s-1"}).to_string()]
        }
        Ok(said) => {
            vec![json!({"text": format!("{} in {}", said["text"], said["sid"])}).to_string()]
        }
        Err(_) => Vec::new(),
    });
    let http = json!({
        "url": url, "on_connect": [{"token": "${AGENT_LOGIN}"}], "speaks_first": true, "reply": "text",
        "session_id": "sid", "body": {"text": "{{ message }}", "sid": "{{ session_id }}"},
        "end_of_turn": {"messages": 1},
    });
    let suite = json!({
        "target": {"http": http},
        "tester": {"model": "tester", "base_url": "${URL}"},
        "scenarios": [{"id": "s", "goal": "Say hi.", "correctness": {"exact_match": r#""Hi" in "s-1""#}}],
    });
    let (project, server) = Project::served(&suite.to_string(), |_| Answer::text("Hi [END]"));
    project.with_env("AGENT_LOGIN", "tok-123456789").run("run").exits(0);
    assert!(server.requests()[0].last_text().starts_with("Welcome to Ana's."));
}
