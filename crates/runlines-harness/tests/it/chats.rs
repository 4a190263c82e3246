use std::sync::Arc;
use std::time::Duration;

use runlines_agent::guard::Approval;
use runlines_core::suite::AgentSpec;
use runlines_core::{Message, Part, Role, ToolCall};
use runlines_harness::{
    AgentFolder, Harness, HarnessError, ModelChoice, Settings, TurnReport, TurnRequest, TurnStatus,
};
use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const KEY: &str = "sk-0123456789";

struct Fixture {
    harness: Harness,
    chat: String,
    server: Server,
    dir: TempDir,
}

struct Events(UnboundedReceiver<Value>);

impl Events {
    async fn next(&mut self, kind: &str) -> Value {
        loop {
            let event = self.0.recv().await.unwrap();
            if event["type"] == kind {
                return event;
            }
        }
    }

    fn kinds(&mut self) -> Vec<String> {
        let events = std::iter::from_fn(|| self.0.try_recv().ok());
        let mut kinds: Vec<String> = events.map(|e| e["type"].as_str().unwrap().into()).collect();
        kinds.dedup();
        kinds
    }
}

/// Calls the tool that the user's message gives as `[name, arguments]`, and repeats anything else.
fn obedient(request: &Seen) -> Answer {
    match serde_json::from_str::<(String, Value)>(&request.last_text()) {
        Ok((name, arguments)) => Answer::tool_call(name, arguments),
        Err(_) if request.last_text() == "fail" => Answer::error(400, "no"),
        Err(_) if request.last_text() == "long" => Answer::text("Half").cut_off(),
        Err(_) => Answer::text(request.last_text()),
    }
}

async fn fixture() -> (Fixture, Events) {
    let (server, dir) = (Server::start(obedient), TempDir::new().unwrap());
    let (harness, events) = harness_in(&dir, &server).await;
    (Fixture { chat: harness.new_chat().unwrap(), harness, server, dir }, events)
}

async fn harness_in(dir: &TempDir, server: &Server) -> (Harness, Events) {
    let (model, base_url, api_key) = (Some("m".into()), Some(server.url()), Some(KEY.into()));
    let settings = Settings {
        folder: AgentFolder(dir.path().into()),
        model: ModelChoice { model, base_url, api_key, ..ModelChoice::default() },
        agent: AgentSpec { tools: vec!["builtin".into()], ..AgentSpec::default() },
        asks: true,
        compact_above: 0,
    };
    let (sender, events) = unbounded_channel();
    let listener = Arc::new(move |event| drop(sender.send(json!(event))));
    let harness = Harness::open(settings, &Default::default(), listener).await.unwrap();
    (harness, Events(events))
}

impl Fixture {
    async fn say(&self, text: impl ToString) -> TurnReport {
        self.harness.send(&self.chat, Message::user(text.to_string()), None).await.unwrap()
    }

    async fn write(&self, path: &str) -> TurnReport {
        self.say(json!(["fs_write", {"path": path, "content": "x"}])).await
    }

    fn has(&self, path: &str) -> bool {
        self.dir.path().join(".workspace").join(path).exists()
    }
}

#[tokio::test]
async fn a_turn_is_streamed_stored_and_seen_by_the_next() {
    let (it, mut events) = fixture().await;
    let report = it.say(json!(["echo", {"text": "ping"}])).await;
    assert_eq!((report.answer.as_str(), report.spend.calls), ("ping", 2));
    assert_eq!(
        events.kinds(),
        ["user_message", "tool_called", "tool_result", "text", "turn_ended"]
    );
    it.say("again").await;
    let last = it.server.requests().pop().unwrap();
    assert!(last.messages().iter().map(|m| &m.0).eq([
        "user",
        "assistant",
        "tool",
        "assistant",
        "user"
    ]));
    assert_eq!(last.tool_names().len(), 18);
}

#[tokio::test]
async fn an_approval_for_the_chat_holds_there_and_nowhere_else() {
    let (mut it, mut events) = fixture().await;
    tokio::join!(it.write("a"), async {
        let id = events.next("approval_requested").await["approval_id"].as_u64().unwrap();
        assert!(!it.has("a") && !it.harness.approve(&it.chat, id + 1, Approval::Once));
        assert!(it.harness.approve(&it.chat, id, Approval::Chat));
    });
    it.write("b").await;
    it.chat = it.harness.new_chat().unwrap();
    let (report, ()) = tokio::join!(it.write("c"), async {
        events.next("approval_requested").await;
        it.harness.cancel(&it.chat);
    });
    assert_eq!(report.status, TurnStatus::Cancelled);
    assert_eq!(events.kinds(), ["approval_settled", "tool_result", "turn_ended"]);
    assert_eq!((it.has("a"), it.has("b"), it.has("c")), (true, true, false));
}

#[tokio::test]
async fn silence_refuses_a_call_once_the_turn_s_patience_is_over() {
    let (it, _events) = fixture().await;
    let message = Message::user(json!(["fs_write", {"path": "a", "content": "x"}]).to_string());
    let request =
        TurnRequest { message: Some(message), model: None, patience: Some(Duration::ZERO) };
    let report = it.harness.begin(&it.chat, request).await.unwrap().play().await;
    assert_eq!(report.answer, "fs_write was not approved: nobody answered");
    assert!(!it.has("a"));
}

#[tokio::test]
async fn a_chat_has_one_turn_at_a_time_whoever_opens_it_and_only_a_missing_answer_is_retried() {
    let (it, mut events) = fixture().await;
    let (other, _events) = harness_in(&it.dir, &it.server).await;
    let retry = || TurnRequest { message: None, model: None, patience: None };
    tokio::join!(it.write("a"), async {
        events.next("approval_requested").await;
        let refused = other.send(&it.chat, Message::user("me too"), None).await;
        assert!(matches!(refused, Err(HarnessError::ChatIsBusy)));
        assert!(it.harness.begin(&it.chat, retry()).await.is_err());
        it.harness.cancel(&it.chat);
    });
    let report = other.begin(&it.chat, retry()).await.unwrap().play().await;
    assert_eq!(report.answer, "the call was cancelled");
    assert!(matches!(it.harness.begin(&it.chat, retry()).await, Err(HarnessError::NothingToRetry)));
    assert_eq!(it.dir.path().join(".runlines/turns").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_new_message_cancels_the_running_turn() {
    let (it, mut events) = fixture().await;
    let (first, second) = tokio::join!(it.write("a"), async {
        events.next("approval_requested").await;
        it.say("never mind").await
    });
    assert_eq!((first.status, second.answer.as_str()), (TurnStatus::Cancelled, "never mind"));
    assert_eq!(it.server.requests()[1].tool_results(), ["the call was cancelled"]);
}

#[tokio::test]
async fn a_call_that_a_kill_left_open_is_answered_and_not_run_again() {
    let (it, _events) = fixture().await;
    let call =
        ToolCall { id: "c".into(), name: "echo".into(), arguments: r#"{"text":"ran"}"#.into() };
    for message in [Message::user("hi"), Message::new(Role::Assistant, vec![Part::ToolCall(call)])]
    {
        it.harness.chats().append(&it.chat, &message).unwrap();
    }
    it.say("well?").await;
    assert_eq!(it.server.requests()[0].tool_results(), ["the call was cut off, and may have run"]);
}

#[tokio::test]
async fn a_model_s_error_is_reported_and_a_subagent_s_spares_the_rest() {
    let (it, mut events) = fixture().await;
    assert!(it.say("fail").await.error.unwrap().contains("400"));
    let subagents = json!([{"name": "a", "task": "fail"}, {"name": "b", "task": "fine", "model": "anthropic:x"}, {"name": "c", "task": "long"}]);
    let report = it.say(json!(["spawn_subagents", {"subagents": subagents}])).await;
    let results = &serde_json::from_str::<Value>(&report.answer).unwrap()["results"];
    assert_eq!((&results[0]["status"], &results[1]["output"]), (&json!("error"), &json!("fine")));
    assert!(results[2]["error"].as_str().unwrap().contains("cut off"));
    assert_eq!(events.next("subagent_start").await["name"], "a");
    assert!(it.server.requests().iter().all(|request| request.path.ends_with("/chat/completions")));
}

#[tokio::test]
async fn the_key_is_sent_and_never_stored() {
    let (it, _events) = fixture().await;
    it.say(json!(["echo", {"text": KEY}])).await;
    assert_eq!(it.server.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    it.say(json!(["spawn_subagents", {"subagents": [{"name": KEY, "task": "hi"}]}])).await;
    let store = it.harness.chats();
    let state: Option<Value> = store.last_turn_state(&it.chat).unwrap();
    let stored =
        json!([store.get(&it.chat).unwrap(), store.messages(&it.chat).unwrap(), state]).to_string();
    assert!(stored.contains("[secret:") && !stored.contains(KEY), "{stored}");
}
