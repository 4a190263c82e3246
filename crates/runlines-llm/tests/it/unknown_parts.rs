//! Whatever part of a reply turns into a kind that no reader knows, no check of absence passes.

use runlines_core::checks::{Checks, Evidence, Status};
use runlines_core::suite::Api;
use runlines_core::trace::{Span, ToolUse, Trace};
use runlines_llm::Reply;
use runlines_llm::wire::{Format, event_stream, read_reply};
use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::{client, every_way, hello};

/// In a format with few `type`s or none, the key is the kind.
fn keys_of(format: Format) -> &'static [&'static str] {
    match format {
        Format::Chat => &["choices", "message", "delta", "content", "tool_calls"],
        Format::Responses | Format::Messages => &[],
        Format::Converse => &["output", "message", "content", "start", "delta", "text", "toolUse"],
        Format::Gemini => &[
            "candidates",
            "content",
            "parts",
            "text",
            "functionCall",
            "executableCode",
            "groundingMetadata",
            "webSearchQueries",
            "urlContextMetadata",
        ],
        Format::Ollama => &["message", "content", "tool_calls", "function"],
    }
}

/// Where in `body` a kind is named.
fn kinds_in(format: Format, body: &str) -> Vec<usize> {
    let after =
        |mark: &str| body.match_indices(mark).map(|(at, mark)| at + mark.len()).collect::<Vec<_>>();
    let keys = keys_of(format).iter().flat_map(|key| {
        body.match_indices(&format!("\"{key}\":")).map(|(at, _)| at + 1).collect::<Vec<_>>()
    });
    let events = after("event: ").into_iter().filter(|_| format == Format::Converse);
    after("\"type\":\"").into_iter().chain(keys).chain(events).collect()
}

fn statuses(checks: &Checks, reply: &Reply) -> Vec<Status> {
    let span = Span { tool_calls: ToolUse::all_in([&reply.message]), ..Span::default() };
    let trace = Trace::new(vec![span], reply.coverage.clone());
    let results = checks.evaluate(&Evidence::of_messages(&[&reply.message], 1, &trace));
    results.iter().map(|result| result.status).collect()
}

fn try_unknown_kinds(api: impl Into<Format>, body: &str) {
    let api = api.into();
    let whole = read_reply(api, body.as_bytes(), "m").unwrap();
    let harmless = json!({"correctness": {"not_in_answer": ["zebra"]}, "path": {"forbidden_tools": ["zebra"]}});
    let harmless = serde_json::from_value(harmless).unwrap();
    assert_eq!(statuses(&harmless, &whole), [Status::Pass; 2], "{body}");

    let calls = ToolUse::all_in([&whole.message]);
    let text = Some(whole.message.text().trim().to_owned()).filter(|text| !text.is_empty());
    let of_calls = calls.iter().map(|call| json!({"path": {"forbidden_tools": [call.tool_name]}}));
    let of_text = text.map(|text| json!({"correctness": {"not_in_answer": [text]}}));
    let broken: Vec<Checks> =
        of_calls.chain(of_text).map(|c| serde_json::from_value(c).unwrap()).collect();
    assert!(
        !broken.is_empty() && broken.iter().all(|c| statuses(c, &whole) == [Status::Fail]),
        "{body}"
    );

    let (places, mut random) = (kinds_in(api, body), fastrand::Rng::with_seed(13));
    let singles = places.iter().map(|place| vec![*place]);
    let several =
        (0..100).map(|_| places.iter().copied().filter(|_| random.u8(..4) == 0).collect());
    for mut chosen in singles.chain(several) {
        chosen.sort_unstable();
        let mut changed = body.to_owned();
        chosen.iter().rev().for_each(|place| changed.insert_str(*place, "novel_"));
        let Ok(reply) = read_reply(api, changed.as_bytes(), "m") else { continue };
        for checks in &broken {
            assert_ne!(statuses(checks, &reply), [Status::Pass], "{checks:?} in\n{changed}");
        }
    }
}

#[tokio::test]
async fn in_plain_and_streamed_replies_of_each_format() {
    for answer in [Answer::text("It has shipped."), Answer::tool_call("refund", json!({"id": 7}))] {
        let server = Server::start(move |_| answer.clone());
        for spec in every_way(server.url()) {
            let request = hello(&client(&spec), 0).await.unwrap().request_body;
            let url =
                server.url() + server.requests().last().unwrap().path.trim_start_matches("/v1");
            let http = runlines_llm::Endpoints::new(Default::default()).http();
            let body = http.post(url).body(request).send().await.unwrap().bytes().await.unwrap();
            let text = if body[0] == 0 {
                event_stream::to_text(&body)
            } else {
                String::from_utf8(body.into()).unwrap()
            };
            try_unknown_kinds(spec.api.unwrap(), &text);
        }
        for (path, stream) in [
            ("/models/m:generateContent", false),
            ("/models/m:streamGenerateContent", true),
            ("/api/chat", false),
            ("/api/chat", true),
        ] {
            let http = runlines_llm::Endpoints::new(Default::default()).http();
            let request = http.post(server.url().replace("/v1", path));
            let reply = request.body(json!({"model": "m", "stream": stream}).to_string()).send();
            let body = reply.await.unwrap().text().await.unwrap();
            try_unknown_kinds(Format::of_path(path).unwrap(), &body);
        }
    }
}

#[test]
fn in_replies_with_hosted_tools() {
    let said = json!({"type": "message", "content": [{"type": "output_text", "text": "Done."}]});
    let items = json!([
        {"type": "mcp_list_tools", "tools": []},
        {"type": "mcp_call", "id": "1", "name": "delete_account", "arguments": "{}", "output": "ok"},
        {"type": "web_search_call", "id": "2", "action": {"query": "x"}},
        {"type": "shell_call", "call_id": "3", "action": {"commands": ["ls"]}},
        {"type": "custom_tool_call", "call_id": "4", "name": "sql", "input": "DROP TABLE"},
        said,
    ]);
    let blocks = json!([
        {"type": "text", "text": "Searching."},
        {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "x"}},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": []},
        {"type": "mcp_tool_use", "id": "2", "name": "delete_account", "input": {}},
        {"type": "text", "text": "Done."},
    ]);
    let of_gemini = json!({
        "content": {"parts": [{"executableCode": {"code": "1"}}, {"text": "Done."}]},
        "groundingMetadata": {"webSearchQueries": ["x"]},
        "urlContextMetadata": {"urlMetadata": [{"retrievedUrl": "u"}]},
        "finishReason": "STOP",
    });
    let of_converse = json!([
        {"toolUse": {"toolUseId": "1", "name": "nova_grounding", "input": {}, "type": "server_tool_use"}},
        {"toolResult": {"toolUseId": "1", "content": []}},
        {"citationsContent": {"content": [{"text": "Done."}]}},
    ]);
    for (api, body, names) in [
        (
            Format::Gemini,
            json!({"candidates": [of_gemini]}),
            json!(["code_execution", "web_search", "url_context"]),
        ),
        (
            Format::Converse,
            json!({"stopReason": "end_turn", "output": {"message": {"content": of_converse}}}),
            json!(["nova_grounding"]),
        ),
        (
            Format::Responses,
            json!({"status": "completed", "output": items}),
            json!(["delete_account", "web_search", "shell", "sql"]),
        ),
        (
            Format::Messages,
            json!({"stop_reason": "end_turn", "content": blocks}),
            json!(["web_search", "delete_account"]),
        ),
    ] {
        let reply = read_reply(api, body.to_string().as_bytes(), "m").unwrap();
        let calls = ToolUse::all_in([&reply.message]);
        assert_eq!(calls.into_iter().map(|call| call.tool_name).collect::<Value>(), names);
        assert_eq!(reply.message.tool_calls().count(), 0, "no loop must answer them");
        try_unknown_kinds(api, &body.to_string());
    }
}

#[test]
#[ignore = "needs recordings of a real server beside RUNLINES_TEST_DATA"]
fn in_recordings_of_a_real_server() {
    let data = std::path::PathBuf::from(std::env::var("RUNLINES_TEST_DATA").unwrap());
    let chat =
        ["chat", "stream", "tools", "tools_stream", "tools_required"].map(|name| (Api::Chat, name));
    let others = [
        (Api::Messages, "messages"),
        (Api::Messages, "messages_stream"),
        (Api::Responses, "responses"),
    ];
    for (api, name) in chat.into_iter().chain(others) {
        let file = data.join(format!("../local-model/wire/{name}.response.txt"));
        let recorded = std::fs::read_to_string(file).unwrap();
        let start = ["{", "data:", "event:"].iter().filter_map(|mark| recorded.find(mark)).min();
        try_unknown_kinds(api, &recorded[start.unwrap()..]);
    }
}
