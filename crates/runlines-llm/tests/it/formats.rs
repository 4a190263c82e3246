use runlines_core::suite::{Api, ModelSpec};
use runlines_core::{Media, Message, Part, Role, ToolResult, ToolSpec};
use runlines_llm::{Finish, Request, json_in, wire};
use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::*;

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!(": wait\r\ndata: {event}\r\n\r\n")).collect()
}

#[tokio::test]
async fn a_tool_loop_survives_every_format() {
    let server = Server::start(|seen| match seen.tool_results().pop() {
        None => Answer::tool_call(&seen.tool_names()[0], json!({"id": 7})),
        Some(result) => Answer::text(format!("<think>so be it</think>\nIt is {result}")).cut_off(),
    });
    let tools =
        [ToolSpec { name: "shop.find".into(), description: "d".into(), parameters: json!({}) }];
    let image = Part::Image(Media { media_type: "image/png".into(), base64: "AAAA".into() });
    for spec in every_way(server.url()) {
        let (client, shown) = (client(&spec), Shown::default());
        let question = Message::new(Role::User, vec![Part::Text("where?".into()), image.clone()]);
        let mut messages = vec![Message::system("be brief"), question];
        let request = Request { tools: &tools, ..Request::new(&messages) };
        let asked = client.call(request, patience(0), &()).await.unwrap().reply.message;
        let call = asked.tool_calls().next().unwrap().clone();
        assert_eq!((&*call.name, &*call.arguments), ("shop.find", r#"{"id":7}"#));
        let result = ToolResult {
            call_id: call.id,
            name: call.name,
            content: "here".into(),
            is_error: false,
        };
        messages.extend([asked, Message::tool(result)]);

        let request = Request { tools: &tools, ..Request::new(&messages) };
        let done = client.call(request, patience(0), &shown).await.unwrap();
        let parts = [Part::Reasoning("so be it".into()), Part::Text("It is here".into())];
        assert_eq!(done.reply.message.parts, parts);
        assert_eq!((done.reply.finish, done.reply.cost_usd), (Finish::Length, None));
        assert_eq!(done.reply.usage.map(|usage| (usage.input, usage.output)), Some((10, 5)));
        assert_eq!(*shown.0.lock().unwrap(), if spec.stream { "It is here" } else { "" });
        assert_eq!(server.requests().pop().unwrap().body.to_string(), done.request_body);

        let sent = done.request_body.replace("shop_find", "shop.find");
        // Only a recorder reads requests, and of Converse it needs no images.
        if spec.api == Some(Api::Converse) {
            assert!(sent.contains(r#"{"image":{"format":"png","source":{"bytes":"AAAA"}}}"#));
            messages[1].parts.pop();
        }
        assert_eq!(
            wire::read_request(spec.api.unwrap(), sent.as_bytes()).unwrap().messages,
            messages
        );
    }
}

#[tokio::test]
async fn only_what_was_set_is_sent() {
    let server = Server::start(|_| Answer::text("ok"));
    let mut spec = spec(server.url());
    let messages = r#""messages":[{"role":"user","content":"hi"}]}"#;
    assert_eq!(
        hello(&client(&spec), 0).await.unwrap().request_body,
        format!(r#"{{"model":"m",{messages}"#)
    );
    (spec.sampling.temperature, spec.sampling.top_p) = (Some(0.5), Some(1.0));
    spec.extra_body = serde_json::from_value(json!({"top_k": 3, "top_p": null})).unwrap();
    let body = hello(&client(&spec), 0).await.unwrap().request_body;
    assert_eq!(body, format!(r#"{{"model":"m","temperature":0.5,"top_k":3,{messages}"#));
}

#[tokio::test]
async fn a_refused_schema_moves_to_the_prompt_once() {
    let output = city_schema();
    let server = Server::start(|seen| match seen.schema() {
        Some(_) => Answer::error(400, "json_schema is not supported"),
        None => Answer::text(seen.system()),
    });
    for spec in every_way(server.url()) {
        let (client, messages) = (client(&spec), [Message::user("hi")]);
        for _ in 0..2 {
            let request = Request { output: Some(&output), ..Request::new(&messages) };
            let done = client.call(request, patience(0), &()).await.unwrap();
            assert_eq!(json_in(&done.reply.message.text()).as_ref(), Some(&output.schema));
        }
    }
    assert_eq!(server.requests().len(), 8 * 3);
}

#[tokio::test]
async fn llama_cpp_gets_a_schema_in_the_one_format_that_enforces_it() {
    let server = Server::start(|_| Answer::text("{}").header("server", "llama.cpp"));
    let client = client(&ModelSpec { api: Some(Api::Messages), ..spec(server.url()) });
    let (output, messages) = (city_schema(), [Message::user("hi")]);
    for output in [Some(&output), Some(&output), None] {
        client.call(Request { output, ..Request::new(&messages) }, patience(0), &()).await.unwrap();
    }
    let apis: Vec<_> = server.requests().iter().filter_map(|seen| seen.api).collect();
    assert_eq!(apis, [Api::Messages, Api::Chat, Api::Chat, Api::Messages]);
}

#[tokio::test]
async fn reasoning_is_echoed_in_a_tool_loop() {
    let call =
        json!({"function": {"name": "f", "arguments": "{"}, "extra_content": {"sign": "SIGNED"}});
    let replies = [
        (
            Api::Chat,
            json!({"choices": [{"message": {"reasoning_content": "SIGNED", "tool_calls": [call]}}]}),
            2,
        ),
        (
            Api::Messages,
            json!({"content": [{"type": "thinking", "thinking": "", "signature": "SIGNED"}, {"type": "tool_use", "name": "f"}]}),
            1,
        ),
        (
            Api::Responses,
            json!({"output": [{"type": "reasoning", "encrypted_content": "SIGNED"}, {"type": "function_call", "name": "f"}]}),
            1,
        ),
    ];
    for (api, body, echoes) in replies {
        let server = Server::start(move |_| Answer::raw(200, "application/json", body.to_string()));
        let client = client(&ModelSpec { api: Some(api), ..spec(server.url()) });
        let messages = [hello(&client, 0).await.unwrap().reply.message];
        assert_eq!(messages[0].text(), "");
        let sent =
            client.call(Request::new(&messages), patience(0), &()).await.unwrap().request_body;
        assert_eq!(sent.matches("SIGNED").count(), echoes, "{sent}");
        assert!(!sent.contains(r#""arguments":"{""#));
    }
}

#[test]
fn sloppy_tool_calls_are_kept_as_sent() {
    let piece =
        |function| json!({"choices": [{"delta": {"tool_calls": [{"function": function}]}}]});
    let body = stream(&[
        json!({"choices": []}),
        piece(json!({"name": "a", "arguments": "{\"x\""})),
        piece(json!({"arguments": ":"})),
        piece(json!({"name": "b", "arguments": {"y": 1}})),
        json!({"choices": [{"finish_reason": "stop"}]}),
    ]);
    let reply = wire::read_reply(Api::Chat, body.as_bytes(), "m").unwrap();
    let calls: Vec<_> = reply.message.tool_calls().collect();
    let sent: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
    assert_eq!(sent, [("a", "{\"x\":"), ("b", "{\"y\":1}")]);
    assert!(calls[0].id != calls[1].id && reply.usage.is_none());
}

#[test]
fn a_broken_reply_is_never_an_empty_answer() {
    let cut = stream(&[
        json!({"choices": [{"delta": {"content": "a"}}], "type": "response.output_text.delta", "delta": "a"}),
    ]);
    let deep = format!(r#"{{"error":{}"#, "[".repeat(100_000));
    let failed = stream(&[json!({"type": "error", "error": {"message": "busy"}})]);
    for api in [Api::Chat, Api::Responses, Api::Messages] {
        for body in [
            "",
            "{}",
            "[]",
            "<html>",
            r#"{"choices":[]}"#,
            r#"{"error":"no"}"#,
            &cut,
            &deep,
            &failed,
        ] {
            let read = wire::read_reply(api, body.as_bytes(), "m");
            let is_broken =
                |reply: runlines_llm::Reply| body == cut && reply.finish == Finish::Broken;
            assert!(read.map_or(true, is_broken), "{api:?} {body:.80}");
        }
    }
}

#[test]
fn usage_means_the_same_everywhere() {
    for (api, usage) in [
        (
            Api::Chat,
            json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 15, "prompt_cache_hit_tokens": 4}),
        ),
        (
            Api::Responses,
            json!({"input_tokens": 10, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 4}}),
        ),
        (
            Api::Messages,
            json!({"input_tokens": 6, "output_tokens": 5, "cache_read_input_tokens": 4}),
        ),
    ] {
        let body =
            json!({"choices": [{"message": {}}], "output": [], "content": [], "usage": usage});
        let usage = wire::read_reply(api, body.to_string().as_bytes(), "m").unwrap().usage.unwrap();
        assert_eq!((usage.input, usage.output, usage.cache_read), (10, 5, 4));
    }
}

#[test]
fn only_the_final_answer_is_parsed() {
    for text in [
        "Sure {x}:\n```json\n{\"a\":1}\n```",
        r#"<think>{"a":2}</think>{"a":1}"#,
        r#"{"a":2}</think>{"a":1} {"a":1}"#,
    ] {
        assert_eq!(json_in(text), Some(json!({"a": 1})), "{text}");
    }
    for text in
        [r#"{"a":1} {"a":2}"#, r#"<think>{"a":1}"#, r#"{"b":{"a":1},"c"#, &"{\"".repeat(200_000)]
    {
        assert_eq!(json_in(text), None, "{text:.40}");
    }
}

#[tokio::test]
async fn each_text_gets_a_vector() {
    let server = Server::start(|_| Answer::embeddings([vec![1.0], vec![2.0]]));
    let (client, texts) = (client(&spec(server.url())), ["a".to_owned(), "b".to_owned()]);
    assert_eq!(client.embed(&texts, patience(0), &()).await.unwrap(), [[1.0], [2.0]]);
    assert!(client.embed(&texts[..1], patience(0), &()).await.is_err());
}
