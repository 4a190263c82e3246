//! Exports as other projects' tools really wrote them.

use std::path::PathBuf;

use runlines_core::trace::Trace;
use runlines_import::{Conversation, read};

fn data() -> PathBuf {
    std::env::var("RUNLINES_TEST_DATA").expect("RUNLINES_TEST_DATA is set").into()
}

fn conversations(name: &str) -> Vec<Conversation> {
    read(std::fs::read(data().join(name)).expect("the file is there")).expect(name)
}

const WEATHER: &str = "What's the weather in Paris right now?";
const BILLING: &str = "I was charged twice for CloudSync Pro.";
const INVOICES: &str = r#"lookup_invoice {"customer_email":"alice@example.com"} "[{"#;

/// A file, how its question and its answer begin, its tokens, and how each tool call begins.
type Expected = (&'static str, &'static str, &'static str, Option<u64>, &'static [&'static str]);

#[rustfmt::skip]
const TRACES: &[Expected] = &[
    ("agent-prism/langfuse-1", "what's your name", "I’m the Langfuse Support", Some(1216), &[]),
    ("agent-prism/rag_earnings_agent", "what was meta's revenue in Q4 2023",
        "Meta Platforms Inc.'s revenue in Q4 2023 was $40.1 billion.", Some(648), &[]),
    ("agentevals/k8s", "list all Helm releases", "To list all Helm releases", Some(2342), &[]),
    ("agentevals/tempo_export_with_batches", "list all helm releases", "There are two Helm",
        Some(4777), &[r#"helm_list_releases {} "{"#]),
    ("ciagent/adk_otel_real", WEATHER, "The weather in Paris right now is light rain", Some(288),
        &[r#"get_weather {"city":"Paris"} "{\"temp_c\": 18"#]),
    ("ciagent/anthropic_otel_real", WEATHER, "The current weather in Paris", Some(1330),
        &[r#"get_weather {"city":"Paris"} "{\"temp_c\": 18"#]),
    ("ciagent/atif_real", "Create a file called hello.txt", "Done!", Some(45771),
        &[r#"Write {"file_path":"/app/hello.txt","content":"Hello, world!"} "File created"#]),
    ("ciagent/langfuse_spans_real", BILLING, "I found two invoices", Some(401), &[INVOICES]),
    ("ciagent/langsmith_runs_real", BILLING, "I found two invoices", Some(428), &[INVOICES]),
    ("ciagent/otel_openllmetry_real", BILLING, "I've checked your", Some(417), &[INVOICES]),
    ("strands-evals/adk_live_spans", "What is 15 multiplied by 37?", "15 multiplied by 37 is 555.",
        Some(463), &[r#"calculator {"expression":"15 * 37"} "{\"result\": \"555\"}""#]),
    ("strands-evals/openai_agents_genai_live_spans", "Look up the stock price for AMZN",
        "The current stock price of Amazon (AMZN) is $240.98. Therefore", Some(2123), &[
            r#"ask_research_specialist {"query":"current stock price of AMZN"} "The current"#,
            r#"lookup_stock_price {"ticker":"AMZN"} "AMZN: $240.98""#,
            r#"ask_math_specialist {"query":"240.98 multiplied by 1000"} "To calculate"#,
            r#"multiply_numbers {"a":240,"b":1000} "240000""#,
            r#"multiply_numbers {"a":0,"b":1000} "0""#,
        ]),
    ("strands-evals/openinference_live_spans", "What is the weather difference between Taipei",
        "Taipei is warmer than Seattle overall.", None,
        &[r#"get_weather {"city":"Taipei"} null"#, r#"finish {"answer":"Taipei is warmer"} ""#]),
    ("strands-evals/otel_genai_convention_spans", "What's the weather in Paris and London?",
        "The weather in Paris is rainy", Some(260), &[
            r#"get_weather {"location":"Paris"} "rainy, 57°F""#,
            r#"get_weather {"location":"London"} failed: TimeoutError"#,
        ]),
    ("strands-evals/smolagents_live_spans", "What is the population of Tokyo?",
        "The population of Tokyo is approximately 14 million", Some(6419),
        &[r#"web_search {"query":"population of Tokyo"} ""#, r#"final_answer {"args":["The"#]),
];

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn every_trace_gives_its_question_answer_and_tool_calls() {
    for &(file, question, answer, tokens, tools) in TRACES {
        let found = conversations(&format!("traces/{file}.json"));
        assert_eq!(
            (found.len(), found[0].exchanges.len(), &found[0].error),
            (1, 1, &None),
            "{file}"
        );
        let exchange = &found[0].exchanges[0];
        assert!(exchange.user.text().starts_with(question), "{file}: {:?}", exchange.user);
        assert!(exchange.reply.closing_text().starts_with(answer), "{file}: {:?}", exchange.reply);
        assert_eq!((exchange.trace.total_tokens, exchange.trace.tools_observed()), (tokens, true));
        let calls = crate::calls(&exchange.trace);
        assert_eq!(calls.len(), tools.len(), "{file}");
        for (call, start) in calls.iter().zip(tools) {
            assert!(call.starts_with(start), "{file}: {call}");
        }
    }
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn tau_bench_keeps_every_reward_and_pairs_every_tool_result() {
    let file = "tau-bench/gpt-4o-airline.json";
    let found = conversations(file);
    assert_eq!(found.iter().filter(|trial| trial.verdict == Some(true)).count(), 84);
    assert_eq!(found.iter().filter(|trial| trial.verdict == Some(false)).count(), 116);
    assert_eq!(found.iter().filter(|trial| trial.unanswered.is_some()).count(), 149);
    assert!(found.iter().all(|trial| trial.goal.is_some() && trial.case.is_some()));

    let whole = Trace::joined(found.iter().flat_map(|trial| &trial.exchanges).map(|it| &it.trace));
    let paired = whole.tool_calls().map(|call| (call.tool_name.as_str(), &call.result));
    let records: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(data().join(file)).unwrap()).unwrap();
    let messages = records.iter().flat_map(|record| record["traj"].as_array().unwrap());
    let results = messages.filter(|message| message["role"] == "tool");
    assert!(
        paired.eq(results.map(|result| (result["name"].as_str().unwrap(), &result["content"])))
    );
    assert_eq!(whole.tool_calls().count(), 1164);
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn agentci_goldens_give_their_answers_and_tools() {
    for (file, answer, tools) in [
        ("book_flight.golden", "Booked flight", &["search_flights", "book_flight"][..]),
        ("weather_lookup.golden", "Based on the data", &["get_weather"]),
        ("legacy-bare-trace.golden", "Based on our documentation", &["search_kb"]),
        ("v1-legacy-wrapper", "Based on our documentation", &["search_kb"]),
    ] {
        let exchange = &conversations(&format!("agentci/goldens/{file}.json"))[0].exchanges[0];
        assert!(exchange.reply.closing_text().starts_with(answer), "{file}");
        assert_eq!(exchange.trace.tool_names(), tools);
    }
}
