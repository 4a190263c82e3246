use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::socket::Socket;
use crate::agent::stand_in::{obedient, project};
use crate::support::Serving;

#[test]
fn a_turn_is_streamed_only_to_those_who_follow_its_chat() {
    let model = Server::start(obedient);
    let project = project(&model);
    let serving = Serving::start(&project, "");
    let [mut talker, mut follower, mut stranger] = [(); 3].map(|()| Socket::events(&serving));
    talker.say("Hello", &Value::Null);
    let chat = talker.next_of("session_end")["session_id"].take();
    assert_eq!(follower.subscribe(&chat)["messages"][1]["content"], "Hello");

    talker.say(json!([["echo", {"text": "bell"}]]), &chat);
    let frames = talker.until("session_end");
    assert_eq!(follower.until("session_end"), frames);
    let mut kinds: Vec<_> = frames.iter().map(|frame| frame["type"].as_str().unwrap()).collect();
    kinds.dedup();
    let expected =
        "user.message tool.called tool.result llm_stream_chunk assistant.finished session_end";
    assert_eq!(kinds.join(" "), expected);
    let streamed: String =
        frames.iter().filter_map(|frame| frame["data"]["content"].as_str()).collect();
    assert_eq!(streamed, frames[2]["data"]["result"]["output"]["text"]);

    stranger.send(json!({"type": "dance"}));
    assert!(stranger.next()["data"]["message"].as_str().unwrap().contains("dance"));
    stranger.say("Mine", &Value::Null);
    assert_eq!(stranger.next()["data"]["text"], "Mine");
}

#[test]
fn a_call_waits_for_approval_from_any_client_also_one_that_joins_late() {
    let model = Server::start(obedient);
    let project = project(&model);
    let serving = Serving::start(&project, "");
    let mut chat = Value::Null;
    for (approval, is_written) in [("no", false), ("once", true)] {
        let mut talker = Socket::events(&serving);
        talker.say(json!([["fs_write", {"path": "a.txt", "content": "A"}]]), &chat);
        chat = talker.next_of("approval_requested")["session_id"].take();
        drop(talker);
        let mut late = Socket::events(&serving);
        let id = late.subscribe(&chat)["approval"]["approval_id"].take();
        let answer =
            json!({"type": "approve", "session_id": chat, "approval_id": id, "approval": approval});
        late.send(answer.clone());
        late.next_of("session_end");
        assert_eq!(project.path(".workspace/a.txt").exists(), is_written);
        late.send(answer);
        assert_eq!(late.next_of("error")["message"], "that call no longer waits for approval");
    }
}

#[test]
fn a_turn_ends_on_cancel_or_on_the_next_message() {
    let model =
        Server::start(
            |seen| if seen.last_text() == "Wait" { Answer::hang() } else { obedient(seen) },
        );
    let project = project(&model);
    let serving = Serving::start(&project, "");
    let mut socket = Socket::events(&serving);
    socket.say("Wait", &Value::Null);
    socket.send(json!({"type": "cancel"}));
    let ended = socket.next_of("session_end");
    assert_eq!(ended["status"], "cancelled");
    socket.say("Wait", &ended["session_id"]);
    socket.say("Never mind", &ended["session_id"]);
    assert_eq!(socket.next_of("session_end")["status"], "cancelled");
    assert_eq!(socket.next_of("assistant.finished")["text"], "Never mind");
}

#[test]
fn a_stalled_client_holds_up_nobody_and_catches_up_from_the_store() {
    // Each turn is 1.5 MB of frames, so together they overflow the system's buffers and the queue.
    const TURNS: usize = 12;
    let model = Server::start(|_| Answer::text("x".repeat(500_000)));
    let project = project(&model);
    let serving = Serving::start(&project, "--compact-above 0 --tools none");
    let mut stalled = Socket::events(&serving);
    let turn =
        || serving.send("POST /api/chat", &json!({"content": "Go", "model": "dummy"})).json();
    let chats: Vec<_> = (0..TURNS).map(|_| turn()["session_id"].take()).collect();
    chats.iter().for_each(|chat| drop(stalled.subscribe(chat)));
    for chat in &chats {
        let reply = serving.send("POST /api/chat", &json!({"content": "More", "session_id": chat}));
        assert_eq!(reply.json()["status"], "answered");
    }

    let frames: Vec<_> = (0..TURNS).flat_map(|_| stalled.until("session_end")).collect();
    let of_last = |frame: &&Value| frame["data"]["session_id"] == chats[TURNS - 1];
    let last: Vec<_> = frames.iter().filter(of_last).collect();
    assert_eq!(
        last.iter().map(|frame| &frame["type"]).collect::<Vec<_>>(),
        ["snapshot", "session_end"]
    );
    assert_eq!(last[0]["data"]["messages"][3]["content"].as_str().unwrap().len(), 500_000);
}
