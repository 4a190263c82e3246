use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::delegation::Subagents;
use runlines_agent::guard::{Approval, Approver, Guard};
use runlines_agent::{Fatal, Hook, ToolError};
use runlines_core::{Message, ToolCall};
use runlines_llm::Request;
use serde_json::{Value, json};

use crate::stand_ins::{Played, Scripted, calling, has_results, play, results, task_of};

fn spawn(subagents: Value) -> Message {
    calling(&[("spawn_subagents", json!({"subagents": subagents}))])
}

/// Does what its task says.
fn subagent(request: Request<'_>) -> Result<Message, Fatal> {
    let task = task_of(request);
    Ok(match task.as_str() {
        "loop" => calling(&[("read", json!({}))]),
        _ if has_results(request) => Message::assistant(results(request.messages)[0]),
        "tools" => Message::assistant(format!(
            "{:?}",
            Vec::from_iter(request.tools.iter().map(|t| &t.name))
        )),
        "sleep" => calling(&[("read", json!({"seconds": 30}))]),
        "write" => calling(&[("fs_write", json!({}))]),
        "write slowly" => calling(&[("fs_write", json!({"seconds": 30}))]),
        "nest" => {
            spawn(json!([{"name": "n", "task": "nest", "allowed_tools": ["spawn_subagents"]}]))
        }
        "break" => return Err(ToolError("HTTP 500".into()).into()),
        _ => return Err(task.into()),
    })
}

async fn spawning(subagents: Value, hooks: &[Arc<dyn Hook>]) -> Result<Played, Fatal> {
    let model =
        Scripted::new(move |request| match task_of(request) == "go" && !has_results(request) {
            true => Ok(spawn(subagents.clone())),
            false => subagent(request),
        });
    play(&model, &[Arc::new(Subagents)], hooks).await
}

/// Each subagent's status, with its output or error.
fn reports(played: &Played) -> Vec<String> {
    let result: Value = serde_json::from_str(results(&played.messages)[0]).unwrap();
    let line = |r: &Value| {
        format!(
            "{}: {}",
            r["status"].as_str().unwrap(),
            r["output"].as_str().or(r["error"].as_str()).unwrap()
        )
    };
    result["results"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test(start_paused = true)]
async fn subagents_run_at_once_and_one_failure_spares_the_rest() {
    let subagents = json!([
        {"name": "a", "task": "sleep"},
        {"name": "b", "task": "break"},
        {"name": "c", "task": "sleep", "timeout": 10},
        {"name": "d", "task": "loop", "max_turns": 2},
        {"name": "e", "task": "sleep"},
    ]);
    let played = spawning(subagents, &[]).await.unwrap();
    let expected = [
        "ok: ran",
        "error: HTTP 500",
        "timeout: it did not end in 10s",
        "error: it was still calling tools after 2 turns",
        "ok: ran",
    ];
    assert_eq!((reports(&played), played.seconds), (expected.map(String::from).into(), 30));
    assert_eq!(played.log.of_type("stepped").len(), 2, "a subagent's steps are not the parent's");
    assert_eq!(played.log.of_type("nested")[0]["subagent"], "c0/1");
}

#[tokio::test]
async fn a_subagent_has_no_more_than_its_parent() {
    let subagents = json!([
        {"name": "a", "task": "tools"},
        {"name": "b", "task": "tools", "allowed_tools": ["misspelt"]},
        {"name": "c", "task": "write", "allowed_tools": ["read"]},
        {"name": "d", "task": "write"},
    ]);
    let reports = reports(&spawning(subagents, &[Arc::new(Guard::new(&[], None))]).await.unwrap());
    assert_eq!(
        reports[..3],
        [r#"ok: ["read", "fs_write"]"#, "ok: []", r#"ok: there is no tool named "fs_write""#]
    );
    assert!(reports[3].starts_with("ok: fs_write was not approved"), "{}", reports[3]);
}

/// Takes an hour over each question of a subagent.
struct SlowUser;

#[async_trait]
impl Approver for SlowUser {
    async fn approve(&self, subagent: Option<&str>, _: &ToolCall) -> Option<Approval> {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        subagent.map(|_| Approval::Once)
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_approval_does_not_count_against_a_timeout() {
    let subagents = json!([
        {"name": "a", "task": "write", "timeout": 10},
        {"name": "b", "task": "write slowly", "timeout": 10},
    ]);
    let guard = Guard::new(&[], Some(Arc::new(SlowUser)));
    let played = spawning(subagents, &[Arc::new(guard)]).await.unwrap();
    assert_eq!(reports(&played), ["ok: ran", "timeout: it did not end in 10s"]);
    assert_eq!(played.seconds, 2 * 3600 + 10);
}

#[tokio::test]
async fn depth_number_and_model_calls_are_limited() {
    let nest = json!([{"name": "n", "task": "nest", "allowed_tools": ["spawn_subagents"]}]);
    assert!(reports(&spawning(nest, &[]).await.unwrap())[0].contains("nest at most 3 deep"));

    let many = spawning(vec![json!({"name": "n", "task": "tools"}); 65].into(), &[]).await.unwrap();
    assert!(reports(&many)[63].starts_with("ok"));
    assert_eq!(reports(&many)[64], "error: this turn has used its 64 subagents");

    let busy = vec![json!({"name": "n", "task": "loop", "max_turns": 20}); 14];
    let busy = spawning(busy.into(), &[]).await.unwrap();
    let started = |event: &&Value| event["event"]["type"] == "tool_starting";
    assert_eq!(busy.log.of_type("nested").iter().filter(started).count(), 256);
}

#[tokio::test]
async fn an_error_that_is_not_a_tool_s_ends_the_whole_turn() {
    let played = spawning(json!([{"name": "a", "task": "out of budget"}]), &[]).await;
    assert_eq!(played.err().unwrap().to_string(), "out of budget");
}
