use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::{DIME_MODEL, queries, spend, with_runner};
use crate::support::Project;

fn whole(body: Value) -> Answer {
    Answer::raw(200, "application/json", body.to_string())
}

fn chat(finish: &str, usage: Value) -> Answer {
    let content = if finish == "error" { "" } else { "ok" };
    let message = json!({"role": "assistant", "content": content});
    whole(json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}))
}

fn cost_of(target: &str, answer: Answer) -> Option<f64> {
    let (project, _server) = Project::served(&queries(target, 1), move |_| answer.clone());
    spend(&project.run("run --format json").exits(0).json()).1
}

#[test]
fn searches_and_one_hour_cache_writes_are_priced() {
    let usage = json!({
        "input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_1h_input_tokens": 2000}, "server_tool_use": {"web_search_requests": 5},
    });
    let content = json!([{"type": "text", "text": "ok"}]);
    let reply = whole(json!({"content": content, "stop_reason": "end_turn", "usage": usage}));
    let listed = "{model: claude-sonnet-4-6, api: messages, base_url: '${URL}'}";
    assert_eq!(cost_of(listed, reply.clone()), Some(0.06575));
    let set = listed.replace("api:", "price: {input: 10, output: 0}, api:");
    assert_eq!(cost_of(&set, reply), Some(0.1));
}

#[test]
fn searches_among_the_items_of_a_response_are_priced() {
    let output = json!([
        {"type": "web_search_call", "id": "a", "action": {"type": "search"}},
        {"type": "web_search_call", "id": "b", "action": {"type": "open_page"}},
        {"type": "file_search_call", "id": "c"},
        {"type": "message", "content": [{"type": "output_text", "text": "ok"}]},
    ]);
    let usage = json!({"input_tokens": 0, "output_tokens": 0});
    let reply = whole(json!({"status": "completed", "output": output, "usage": usage}));
    assert_eq!(cost_of("{model: gpt-4o, api: responses, base_url: '${URL}'}", reply), Some(0.0125));
}

#[test]
fn sound_is_priced_at_its_own_rate() {
    let cost = |audio| {
        let details = json!({"audio_tokens": audio});
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": details});
        cost_of("{model: gpt-audio, base_url: '${URL}'}", chat("stop", usage)).unwrap()
    };
    assert!(cost(1000) > 5.0 * cost(0));
}

#[test]
fn a_gateways_upstream_cost_counts_only_when_it_is_billed_apart() {
    for (is_byok, cost) in [(true, 1.05), (false, 0.05)] {
        let usage = json!({
            "prompt_tokens": 1, "completion_tokens": 1, "cost": 0.05, "is_byok": is_byok,
            "cost_details": {"upstream_inference_cost": 1},
        });
        assert_eq!(cost_of("{model: m, base_url: '${URL}'}", chat("stop", usage)), Some(cost));
    }
}

#[test]
fn a_failed_attempt_counts_if_the_server_took_it() {
    let unusable = chat("error", json!({"prompt_tokens": 10, "completion_tokens": 0}));
    let cut = Answer::raw(
        200,
        "text/event-stream",
        "data: {\"choices\": [{\"delta\": {\"role\": \"assistant\"}}]}\n\n",
    );
    let firsts = [
        (Answer::error(500, "down"), (1, Some(0.1))),
        (unusable.clone(), (2, Some(0.2))),
        (cut, (2, None)),
        (Answer::hang(), (2, None)),
    ];
    for (first, expected) in firsts {
        let (project, _server) = Project::served(&queries(DIME_MODEL, 1), move |seen| {
            if seen.index == 0 { first.clone() } else { Answer::text("ok") }
        });
        let ran = project.run("run --max-cost 9 --per-turn-timeout-seconds 2 --format json");
        assert_eq!(spend(&ran.exits(0).json()), expected);
    }
    let (project, server) = Project::served(&queries(DIME_MODEL, 5), move |_| unusable.clone());
    project.run("run -w 5 --max-cost 0.2").exits(3).tells("raise --max-cost");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn an_agents_embeddings_and_unusable_replies_count() {
    let server = Server::start(|seen| match seen.index {
        0 => whole(json!({"data": [], "usage": {"prompt_tokens": 1_000_000}})),
        1 => chat("error", json!({"prompt_tokens": 40_000, "completion_tokens": 0})),
        _ => Answer::text("ok").header("x-litellm-response-cost", "0.5"),
    });
    let agent = "
def answer(query):
    post('/embeddings', model='text-embedding-3-small', input=query)
    ask(query)
    return ask(query)";
    let report = with_runner(&server, agent, 1).run("run --format json").exits(0).json();
    assert_eq!(spend(&report), (3, Some(0.62)));
}

#[test]
fn a_call_at_import_counts_against_the_budget() {
    let server = Server::start(|_| Answer::text("ok").usage(40_000, 0));
    let project = with_runner(&server, "ask('warm up')\nanswer = ask", 5);
    let report = project.run("run -w 1 --max-cost 0.3 --format json").exits(3).json();
    assert_eq!((server.requests().len(), spend(&report)), (3, (3, Some(0.3))));
}

#[test]
fn a_call_that_outlasts_its_turn_counts_at_an_unknown_cost() {
    let server = Server::start(|_| Answer::hang());
    let project = with_runner(&server, "answer = ask", 2);
    let ran = project.run("run --max-cost 9 --per-turn-timeout-seconds 3 --format json");
    assert_eq!(spend(&ran.exits(3).json()), (server.requests().len(), None));
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_tools_embeddings_count_and_are_replayed() {
    let target = DIME_MODEL.replace("price", "tools: [knowledge_search], price");
    let (project, server) = Project::served(&queries(&target, 1), |seen| {
        match (seen.body["input"].as_array(), seen.messages().len()) {
            (Some(texts), _) => Answer::embeddings(texts.iter().map(|_| vec![1.0, 0.5])),
            (None, 1) => Answer::tool_call("knowledge_search", json!({"query": "returns"})),
            (None, _) => Answer::text("ok"),
        }
    });
    let project = project
        .with_env("EMBEDDING_BASE_URL", server.url())
        .with_file("kb/a.md", "Returns are free.");
    project.run("knowledge ingest kb").exits(0);
    let before = server.requests().len();
    assert_eq!(spend(&project.run("run --format json").exits(0).json()).0, 3);
    project.run("run --replay latest").exits(0);
    assert_eq!(server.requests().len() - before, 3);
    project.run("run --max-calls 1").exits(3);
    assert_eq!(server.requests().len() - before, 4);
}
