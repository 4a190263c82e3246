use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use runlines_agent::tools::MockTools;
use runlines_agent::{Agent, AgentEvent, Fatal, Model, Sink, ToolProvider, TurnEnd};
use runlines_core::suite::{MockReply, MockTool};
use runlines_core::{Message, Part, Role, ToolCall, ToolResult, ToolSpec};
use runlines_llm::{Finish, Reply, Request};
use serde_json::json;

struct Script(Mutex<Vec<Message>>);

#[async_trait]
impl Model for Script {
    async fn reply(&self, _: Request<'_>) -> Result<Reply, Fatal> {
        let message = self.0.lock().unwrap().remove(0);
        Ok(Reply { message, finish: Finish::Stop, usage: None, cost_usd: None, model: None })
    }
}

#[derive(Default)]
struct Started(Mutex<Vec<String>>);

#[async_trait]
impl Sink for Started {
    async fn emit(&self, event: AgentEvent<'_>) -> Result<(), Fatal> {
        if let AgentEvent::ToolStarting { call, .. } = event {
            self.0.lock().unwrap().push(call.id.clone());
        }
        Ok(())
    }
}

fn calling(calls: &[(&str, &str, &str)]) -> Message {
    let part = |&(id, name, arguments): &(&str, &str, &str)| {
        Part::ToolCall(ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() })
    };
    Message::new(Role::Assistant, calls.iter().map(part).collect())
}

async fn run(messages: &mut Vec<Message>, replies: Vec<Message>) -> (TurnEnd, Vec<String>) {
    let spec = ToolSpec { name: "order".into(), description: String::new(), parameters: json!({}) };
    let when = json!({"id": 7}).as_object().cloned().unwrap();
    let replies_by_id = vec![MockReply { when, reply: "shipped".into(), is_error: false }];
    let tools: Arc<dyn ToolProvider> =
        Arc::new(MockTools(vec![MockTool { spec, replies: replies_by_id }]));
    let tools = [tools];
    let (model, sink) = (Script(replies.into()), Started::default());
    let agent = Agent::new(&model, &tools, 2);
    (agent.run(messages, &sink).await.unwrap(), sink.0.into_inner().unwrap())
}

fn results(messages: &[Message]) -> Vec<(&str, bool)> {
    let results = messages.iter().flat_map(Message::tool_results);
    results.map(|result| (result.content.split(':').next().unwrap(), result.is_error)).collect()
}

#[tokio::test]
async fn every_call_gets_a_result_that_the_model_sees() {
    let mut messages = vec![Message::user("hi")];
    let calls = [("a", "order", r#"{"id":7}"#), ("b", "order", "{"), ("c", "nope", "")];
    let (end, started) = run(&mut messages, vec![calling(&calls), Message::assistant("ok")]).await;
    assert!(matches!(end, TurnEnd::Answered(reply) if reply.message.text() == "ok"));
    assert_eq!(started, ["a"]);
    let expected = [
        ("shipped", false),
        ("the arguments are not JSON", true),
        ("there is no tool named \"nope\"", true),
    ];
    assert_eq!(results(&messages), expected);
}

#[tokio::test]
async fn a_turn_that_was_cut_off_runs_only_the_calls_without_a_result() {
    let done = ToolResult {
        call_id: "b".into(),
        name: "order".into(),
        content: "kept".into(),
        is_error: false,
    };
    let calls = calling(&[("a", "order", r#"{"id":7}"#), ("b", "order", "{}")]);
    let mut messages = vec![Message::user("hi"), calls, Message::tool(done)];
    let (end, started) = run(&mut messages, vec![calling(&[("c", "order", r#"{"id":7}"#)])]).await;
    assert!(matches!(end, TurnEnd::OutOfSteps));
    assert_eq!(started, ["a", "c"]);
    assert_eq!(results(&messages), [("shipped", false), ("kept", false), ("shipped", false)]);
}
