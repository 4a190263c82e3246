use runlines_core::{Message, Part, Role, ToolCall, ToolResult};
use runlines_tools::chats::{ChatStore, DEFAULT_NAMESPACE, Imported, MemorySearch};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{assert_refused, call, fixture, make_newer, put};

fn chat_of(store: &ChatStore, messages: &[Message]) -> String {
    let id = store.create(DEFAULT_NAMESPACE).unwrap().id;
    messages.iter().for_each(|message| store.append(&id, message).unwrap());
    id
}

fn result(id: &str, name: &str, content: &str) -> Message {
    let (call_id, name, content) = (id.into(), name.into(), content.into());
    Message::tool(ToolResult { call_id, name, content, is_error: false })
}

fn exchange() -> Vec<Message> {
    let call = ToolCall { id: "c1".into(), name: "echo".into(), arguments: "{broken".into() };
    let asks = Message::new(Role::Assistant, vec![Part::ToolCall(call)]);
    vec![Message::user("Where's my parcel?"), asks, result("c1", "echo", "包裹已发出")]
}

#[test]
fn chats_are_kept_listed_and_removed() {
    let home = tempdir().unwrap();
    let path = home.path().join("new/chats.db");
    let store = ChatStore::open(&path).unwrap();
    let (first, second) = (chat_of(&store, &exchange()), chat_of(&store, &[]));
    store.create("other").unwrap();
    store.rename(&first, "Parcel").unwrap();
    store.set_metadata(&first, "a.\"b", &json!({"old": 1})).unwrap();
    store.set_metadata(&first, "a.\"b", &json!({"new": null})).unwrap();
    store.set_metadata(&first, "c", &json!("text")).unwrap();

    let store = ChatStore::open(&path).unwrap();
    assert_eq!(store.messages(&first).unwrap(), exchange());
    let chat = store.get(&first).unwrap().unwrap();
    assert_eq!((chat.title.as_deref(), chat.message_count), (Some("Parcel"), 3));
    assert_eq!(Value::from(chat.metadata), json!({"a.\"b": {"new": null}, "c": "text"}));

    let at = |offset| store.list(DEFAULT_NAMESPACE, 1, offset).unwrap().pop().map(|chat| chat.id);
    assert_eq!([at(0), at(1), at(2)], [Some(second), Some(first.clone()), None]);
    store.append(&first, &Message::user("Hello?")).unwrap();
    assert_eq!(at(0), Some(first.clone()));

    assert!(store.delete(&first).unwrap() && !store.delete(&first).unwrap());
    assert_refused(store.append(&first, &Message::user("x")), "there is no chat");
    assert_refused(store.messages(&first), "there is no chat");
    chat_of(&store, &[Message::user("takes the row of a deleted message")]);
    assert_eq!(store.search("parcel", None, 5).unwrap(), []);
    assert_eq!(store.clear().unwrap(), 3);
}

#[test]
fn writers_that_start_together_lose_nothing() {
    let home = tempdir().unwrap();
    let open = || ChatStore::open(&home.path().join("chats.db")).unwrap();
    std::thread::scope(|threads| {
        (0..4).for_each(|_| drop(threads.spawn(|| chat_of(&open(), &exchange()))));
    });
    assert_eq!(open().search("parcel", None, 9).unwrap().len(), 4);
}

#[test]
fn any_text_can_be_searched_for() {
    let store = ChatStore::in_memory().unwrap();
    let one = chat_of(&store, &[Message::user("I don't want <b>refunds</b> at the café")]);
    chat_of(&store, &[Message::assistant("请问iPhone退款政策是什么？ A refund, I mean.")]);
    let count = |query, chat| store.search(query, chat, 5).unwrap().len();
    assert_eq!((count("refund", None), count("refund", Some(&one))), (2, 1));
    for found in ["don't", "don’t", "CAFE want", "退款", "款", "iphone", "iPhone退款", "\"want"]
    {
        assert_eq!(count(found, None), 1, "{found}");
    }
    for missed in ["", "'", "\"", "*", "want NOT", "NEAR(", "words:want", "政退", "a\0\"b"] {
        assert_eq!(count(missed, None), 0, "{missed}");
    }
    let snippet = |query| store.search(query, None, 1).unwrap().remove(0).snippet;
    assert_eq!(snippet("want"), "I don't <mark>want</mark> &lt;b&gt;refunds&lt;/b&gt; at the café");
    assert_eq!(snippet("退款"), "请问iPhone<mark>退款</mark>政策是什么？ A refund, I mean.");
}

#[test]
fn parts_of_words_are_found_after_whole_words_and_in_titles() {
    let store = ChatStore::in_memory().unwrap();
    let said = ["Nothing.", "Die STRASSENbahn <fährt>", "eine Bahn"].map(Message::user);
    let id = chat_of(&store, &said);
    chat_of(&store, &vec![Message::user("filler"); 300]);
    let found = |query, limit| -> Vec<_> {
        let hits = store.search(query, None, limit).unwrap();
        hits.iter().map(|hit| format!("{} {}", hit.index, hit.snippet)).collect()
    };
    let both = ["2 eine <mark>Bahn</mark>", "1 Die STRASSEN<mark>bahn</mark> &lt;fährt&gt;"];
    assert_eq!(found("bahn", 5), both);
    assert_eq!(found("bahn", 1), both[..1]);
    let parts = "1 Die <mark>STRASSE</mark>Nbahn &lt;f<mark>ähr</mark>t&gt;";
    assert_eq!(found("ÄHR straße", 5), [parts]);
    assert_eq!(found("ille", 7).len(), 7);
    store.rename(&id, "<Timetables>").unwrap();
    let [(chat, title)] = store.search_titles("table").unwrap().try_into().unwrap();
    assert_eq!((chat.id, title.as_str()), (id, "&lt;Time<mark>table</mark>s&gt;"));
}

#[tokio::test]
async fn the_tool_searches_its_own_chat_and_not_its_own_results() {
    let store = ChatStore::in_memory().unwrap();
    chat_of(&store, &[Message::user("another parcel")]);
    let id = chat_of(&store, &[exchange(), vec![result("c2", "memory_search", "parcel")]].concat());
    let asked = json!({"query": "the lost parcel", "limit": "3"});
    let found = call(&MemorySearch::new(store, id), "memory_search", asked).await.unwrap();
    let found: Value = serde_json::from_str(&found).unwrap();
    assert_eq!(found["count"], 1);
    assert_eq!(found["results"][0]["snippet"], "Where's my <mark>parcel</mark>?");
}

#[test]
fn a_database_that_pyharness_wrote_imports_once() {
    let home = tempdir().unwrap();
    let (store, old) =
        (ChatStore::in_memory().unwrap(), fixture("pyharness_sessions.db", home.path()));
    assert_eq!(
        store.import_pyharness(&old).unwrap(),
        Imported { chats: 2, messages: 7, skipped: 0 }
    );
    assert_eq!(
        store.import_pyharness(&old).unwrap(),
        Imported { chats: 0, messages: 0, skipped: 2 }
    );

    let [chat, older] = store.list(DEFAULT_NAMESPACE, 9, 0).unwrap().try_into().unwrap();
    assert_eq!(chat.title.as_deref(), Some("Branches"));
    let messages = store.messages(&chat.id).unwrap();
    assert_eq!(messages[1].tool_calls().next().unwrap().arguments, r#"{"text":"north"}"#);
    let results = [result("call_north", "echo", "north"), result("call_south", "echo", "south")];
    assert_eq!(messages[2..4], results);
    assert_eq!(store.search("退款", Some(&older.id), 9).unwrap().len(), 2);
}

#[test]
fn an_import_pairs_every_call_with_a_result_or_changes_nothing() {
    let home = tempdir().unwrap();
    let import_after = |damage| {
        let (store, old) =
            (ChatStore::in_memory().unwrap(), fixture("pyharness_sessions.db", home.path()));
        rusqlite::Connection::open(&old).unwrap().execute_batch(damage).unwrap();
        let imported = store.import_pyharness(&old).is_ok();
        let chat = store.list(DEFAULT_NAMESPACE, 1, 0).unwrap().pop();
        assert_eq!(chat.is_some(), imported);
        chat.map(|chat| store.messages(&chat.id).unwrap())
    };
    assert_eq!(import_after("UPDATE messages SET role = '?' WHERE content LIKE '可以%'"), None);
    for damage in
        ["DELETE FROM messages WHERE content = 'south'", "UPDATE messages SET tool_calls = '[]'"]
    {
        let messages = import_after(damage).unwrap();
        let calls: Vec<_> = messages.iter().flat_map(Message::tool_calls).map(|c| &c.id).collect();
        assert_eq!(calls.len(), 2);
        assert!(messages.iter().flat_map(Message::tool_results).map(|r| &r.call_id).eq(calls));
    }
}

#[test]
fn format_1_opens_and_other_files_are_refused() {
    let home = tempdir().unwrap();
    let path = fixture("chats-1.db", home.path());
    let store = ChatStore::open(&path).unwrap();
    let hit = store.search("包裹", None, 1).unwrap().remove(0);
    assert_eq!(store.messages(&hit.chat_id).unwrap(), exchange());
    store.keep_turn(&hit.chat_id, 3, &"running", Some(&Message::user("Well?"))).unwrap();
    let turns = ChatStore::open(&path).unwrap().turns::<String>(&hit.chat_id, 0).unwrap();
    let states = turns.iter().map(|turn| (turn.first, turn.state.as_deref()));
    assert!(states.eq([(0, None), (3, Some("running"))]));
    assert_refused(store.import_pyharness(&path), "expected PyHarness's");
    make_newer(&path);
    assert_refused(ChatStore::open(&path), "has format 9");
    let foreign = fixture("pyharness_sessions.db", home.path());
    assert_refused(ChatStore::open(&foreign), "not a runlines chat store");
    assert_refused(ChatStore::open(&put(home.path(), "t", "some text")), "not a database");
}
