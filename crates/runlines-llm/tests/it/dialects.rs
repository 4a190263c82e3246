//! What a client changes when a server refuses the form of a request.

use runlines_core::suite::{Api, ModelSpec};
use runlines_core::{Message, Part, Role, ToolSpec};
use runlines_llm::{CallError, Client, Request};
use runlines_testkit::{Answer, Server};
use serde_json::json;

use crate::support::*;

async fn with_a_tool(client: &Client, messages: &[Message]) -> Result<(), CallError> {
    let tools = [ToolSpec { name: "find".into(), description: "d".into(), parameters: json!({}) }];
    client
        .call(Request { tools: &tools, ..Request::new(messages) }, patience(0), &())
        .await
        .map(drop)
}

#[tokio::test]
async fn a_model_that_takes_tools_only_in_responses_gets_them_there() {
    let server = Server::start(|seen| match seen.api {
        Some(Api::Chat) => Answer::error(400, "To use function tools, use /v1/responses."),
        _ => Answer::text("ok"),
    });
    let (unset, hi) = (client(&spec(server.url())), [Message::user("hi")]);
    with_a_tool(&unset, &hi).await.unwrap();
    with_a_tool(&unset, &hi).await.unwrap();
    let apis: Vec<_> = server.requests().iter().filter_map(|seen| seen.api).collect();
    assert_eq!(apis, [Api::Chat, Api::Responses, Api::Responses]);

    let mut seeded = spec(server.url());
    seeded.sampling.seed = Some(1);
    for needs_chat in [seeded, ModelSpec { api: Some(Api::Chat), ..spec(server.url()) }] {
        let error = with_a_tool(&client(&needs_chat), &hi).await.unwrap_err();
        assert!(error.message.contains("`api: responses`"), "{error}");
    }
}

#[tokio::test]
async fn deepseek_gets_the_reasoning_of_every_earlier_reply() {
    let server = Server::start(|_| Answer::text("ok"));
    let deepseek = client(&ModelSpec { model: "deepseek:m".into(), ..spec(server.url()) });
    let thought =
        Message::new(Role::Assistant, vec![Part::Reasoning("Hm.".into()), Part::Text("A".into())]);
    let user = || Message::user("hi");
    with_a_tool(&deepseek, &[user(), thought, user(), Message::assistant("B"), user()])
        .await
        .unwrap();
    let sent = &server.requests()[0].body["messages"];
    assert_eq!([&sent[1]["reasoning_content"], &sent[3]["reasoning_content"]], ["Hm.", ""]);
}

#[tokio::test]
async fn thinking_that_is_refused_is_left_out_of_that_request_only() {
    let server = Server::start(|seen| match seen.index {
        0 => Answer::error(400, "Invalid `signature` in `thinking` block."),
        _ => Answer::text("ok"),
    });
    let claude = client(&ModelSpec { api: Some(Api::Messages), ..spec(server.url()) });
    let echo = Some(json!({"messages": [{"type": "thinking", "thinking": "", "signature": "s"}]}));
    let said = Message::new(Role::Assistant, vec![Part::Text("A".into()), Part::Text("B".into())]);
    let messages = [Message::user("hi"), Message { echo, ..said }, Message::user("hi")];
    with_a_tool(&claude, &messages).await.unwrap();
    with_a_tool(&claude, &messages).await.unwrap();
    let has_it: Vec<_> =
        server.requests().iter().map(|r| r.body.to_string().contains("signature")).collect();
    assert_eq!(has_it, [true, false, true]);
}
