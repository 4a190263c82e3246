use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::tools::MockTools;
use runlines_agent::{Agent, Cancelled, Fatal, Hook, ToolProvider, TurnEnd, result_of};
use runlines_core::suite::{MockReply, MockTool};
use runlines_core::{Message, ToolSpec};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::stand_ins::{Log, Scripted, Sleepers, calling, play, results};

#[tokio::test(start_paused = true)]
async fn every_call_gets_a_result_that_the_model_sees() {
    let model = Scripted::calling(&[
        ("read", json!("{")),
        ("read", json!([1])),
        ("nope", json!({})),
        ("read", json!({"panic": true})),
        ("read", json!({"seconds": 121})),
    ]);
    play(&model, &[], &[]).await.unwrap();
    let requests = model.requests.lock().unwrap();
    let seen: Vec<_> = results(&requests[1]).iter().map(|r| r.split(':').next().unwrap()).collect();
    let expected = [
        "the arguments are not JSON",
        "the arguments are not a JSON object",
        "there is no tool named \"nope\"",
        "read crashed",
        "read did not end in 120s",
    ];
    assert_eq!(seen, expected);
    assert!(requests[1].iter().flat_map(Message::tool_results).all(|result| result.is_error));
}

#[tokio::test(start_paused = true)]
async fn reads_run_together_and_writes_alone_with_results_in_the_order_of_calls() {
    let call = |name, seconds, say| (name, json!({"seconds": seconds, "say": say}));
    let calls = [
        call("read", 9, "a"),
        call("read", 5, "b"),
        call("fs_write", 2, "c"),
        call("fs_write", 2, "d"),
    ];
    let played = play(&Scripted::calling(&calls), &[], &[]).await.unwrap();
    assert_eq!((played.seconds, results(&played.messages)), (13, vec!["a", "b", "c", "d"]));
}

#[tokio::test]
async fn a_long_result_is_cut_between_characters() {
    let model = Scripted::calling(&[("read", json!({"say": "日", "times": 400_000}))]);
    let played = play(&model, &[], &[]).await.unwrap();
    assert!(results(&played.messages)[0].ends_with("日\n[cut: 151425 more bytes]"));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_turn_answers_its_open_calls_and_starts_no_more() {
    let write = |seconds| ("fs_write", json!({"seconds": seconds}));
    let model = Scripted::calling(&[write(1), write(60), write(1)]);
    let (providers, cancel) = ([Arc::new(Sleepers) as _], CancellationToken::new());
    let (mut messages, log) = (vec![Message::user("go")], Log::default());
    let agent = Agent::new(&model, &providers, 1).with_cancel(cancel.clone());
    let (end, ()) = tokio::join!(agent.run(&mut messages, &log), async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        cancel.cancel();
    });
    assert!(end.unwrap_err().is::<Cancelled>());
    assert_eq!(results(&messages), ["ran", "the call was cancelled", "the call was cancelled"]);
    assert_eq!((log.of_type("tool_starting").len(), log.of_type("stepped").len()), (2, 4));
}

#[tokio::test]
async fn a_turn_that_was_cut_off_runs_only_the_calls_without_a_result() {
    let spec = ToolSpec { name: "order".into(), description: String::new(), parameters: json!({}) };
    let when = json!({"id": 7}).as_object().cloned().unwrap();
    let replies = vec![MockReply { when, reply: "shipped".into(), is_error: false }];
    let tools: [Arc<dyn ToolProvider>; 1] = [Arc::new(MockTools(vec![MockTool { spec, replies }]))];
    let calls = calling(&[("order", json!({"id": 7})), ("order", json!({}))]);
    let done = result_of(calls.tool_calls().nth(1).unwrap(), Ok("kept".into()));
    let mut messages = vec![Message::user("hi"), calls, done];
    let model = Scripted::new(|_| Ok(calling(&[("order", json!({"id": 8}))])));
    let end = Agent::new(&model, &tools, 2).run(&mut messages, &()).await.unwrap();
    assert!(matches!(end, TurnEnd::OutOfSteps));
    assert_eq!(results(&messages), ["shipped", "kept", "order has no reply for these arguments"]);
}

struct Prefix(&'static str);

#[async_trait]
impl Hook for Prefix {
    async fn rewrite(&self, messages: &[Message]) -> Result<Option<Vec<Message>>, Fatal> {
        Ok(Some([&[Message::system(self.0)], messages].concat()))
    }
}

#[tokio::test]
async fn hooks_rewrite_the_request_in_order_and_leave_the_history() {
    let model = Scripted::new(|_| Ok(Message::assistant("hi")));
    let played = play(&model, &[], &[Arc::new(Prefix("a")), Arc::new(Prefix("b"))]).await.unwrap();
    assert!(model.requests.lock().unwrap()[0].iter().map(Message::text).eq(["b", "a", "go"]));
    assert_eq!(played.messages, [Message::user("go")]);
}
