use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use runlines_agent::guard::{Approval, Approver, Guard};
use runlines_core::ToolCall;
use serde_json::json;

use crate::stand_ins::{Scripted, play, results};

/// It panics when it has run out of answers.
struct Answers(Mutex<Vec<Option<Approval>>>);

#[async_trait]
impl Approver for Answers {
    async fn approve(&self, _: Option<&str>, _: &ToolCall) -> Option<Approval> {
        self.0.lock().unwrap().remove(0)
    }
}

async fn outcomes(guard: Guard, tools: &[&str]) -> Vec<String> {
    let calls: Vec<_> = tools.iter().map(|name| (*name, json!({}))).collect();
    let played = play(&Scripted::calling(&calls), &[], &[Arc::new(guard)]).await.unwrap();
    let why = |result: &&str| result.trim_start_matches("fs_write was not approved: ").to_owned();
    results(&played.messages).iter().map(why).collect()
}

fn asking(answers: &[Option<Approval>]) -> Guard {
    Guard::new(&[], Some(Arc::new(Answers(answers.to_vec().into()))))
}

#[tokio::test]
async fn once_is_once_silence_is_no_and_a_chat_s_approval_lasts() {
    let guard = asking(&[Some(Approval::Once), Some(Approval::No), None, Some(Approval::Chat)]);
    let expected = ["ran", "the user said no", "nobody answered", "ran", "ran"];
    assert_eq!(outcomes(guard, &["fs_write"; 5]).await, expected);
}

#[tokio::test]
async fn a_failing_approver_means_no() {
    assert_eq!(outcomes(asking(&[]), &["fs_write", "read"]).await, ["a hook crashed", "ran"]);
}

#[tokio::test]
async fn with_nobody_to_ask_only_the_list_approves() {
    for (listed, runs) in [("fs_write", true), ("*", true), ("python_exec", false)] {
        let outcome = outcomes(Guard::new(&[listed.into()], None), &["fs_write"]).await;
        assert_eq!(outcome == ["ran"], runs, "{listed}: {outcome:?}");
    }
}
