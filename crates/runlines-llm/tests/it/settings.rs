use runlines_core::Usage;
use runlines_core::env::Env;
use runlines_core::suite::{DefaultModels, ModelSpec, Price};
use runlines_llm::{Endpoints, price_of};
use runlines_testkit::{Answer, Server};

use crate::support::*;

#[test]
fn names_resolve_and_keys_stay_with_their_provider() {
    let keys = ["OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"].map(|name| (name, KEY));
    let azure =
        [("AZURE_OPENAI_ENDPOINT", "https://r.openai.azure.com/"), ("AWS_REGION", "eu-west-1")];
    let endpoints = Endpoints::new(Env::from_iter(keys.into_iter().chain(azure)));
    for (model, url, expected) in [
        ("gpt-4o", None, "gpt-4o at https://api.openai.com/v1 (key from OPENAI_API_KEY)"),
        (
            "azure:d",
            None,
            "d at https://r.openai.azure.com/openai/v1 (key from AZURE_OPENAI_API_KEY)",
        ),
        ("ollama:llama3:8b", None, "llama3:8b at http://localhost:11434/v1 (no key)"),
        (
            "llama3:8b",
            Some("https://u:p@a.test/v1/chat/completions"),
            "llama3:8b at https://a.test/v1 (no key)",
        ),
        ("openai:x", Some("https://openrouter.ai/api/v1"), "OPENROUTER_API_KEY is not set"),
        ("claude-opus-5", None, "ANTHROPIC_API_KEY is not set"),
        ("llama3:8b", None, "names no known provider"),
        ("bedrock:m:0", None, "Bedrock needs AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID"),
        ("fake:x", None, "a fake model"),
    ] {
        let spec = ModelSpec { base_url: url.map(Into::into), ..ModelSpec::named(model) };
        let said = endpoints.client(&spec).map_or_else(|error| error.to_string(), |c| c.describe());
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn an_aws_key_signs_only_for_bedrock_and_this_machine() {
    let env =
        [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", KEY), ("AWS_REGION", "us-east-1")];
    let endpoints = Endpoints::new(Env::from_iter(env));
    for (url, expected) in [
        (
            None,
            "m:0 at https://bedrock-runtime.us-east-1.amazonaws.com (key from AWS_ACCESS_KEY_ID)",
        ),
        (Some("https://a.test"), "m:0 at https://a.test (no key)"),
    ] {
        let spec = ModelSpec { base_url: url.map(Into::into), ..ModelSpec::named("bedrock:m:0") };
        assert_eq!(endpoints.client(&spec).unwrap().describe(), expected);
    }
}

#[test]
fn every_default_model_has_a_price() {
    for models in [DefaultModels::ANTHROPIC, DefaultModels::OPENAI] {
        for model in [models.large, models.small] {
            assert!(price_of(model, Usage::default()).is_some(), "{model}");
        }
    }
}

#[test]
fn a_model_has_its_own_price_or_none() {
    let usage = Usage { input: 1_000_000, ..Usage::default() };
    assert_eq!(price_of("openai:gpt-4o", usage), Some(2.5));
    assert_eq!(price_of("gpt-4o-2024-05-13", usage), Some(5.0));
    for unknown in ["claude-opus-4-19", "gpt-4o-2031-01-01", "ollama:gpt-4o", "deepseek-r1:8b"] {
        assert_eq!(price_of(unknown, usage), None, "{unknown}");
    }
}

#[tokio::test]
async fn a_set_price_outranks_a_reported_cost() {
    let answer =
        Answer::text("ok").usage(1_000_000, 2_000_000).header("x-litellm-response-cost", "0.25");
    let server = Server::start(move |_| answer.clone());
    let set = Price { input: 1.0, output: 3.0, cache_read: None, cache_write: None };
    for (price, cost) in [(None, 0.25), (Some(set), 7.0)] {
        let client = client(&ModelSpec { price, ..spec(server.url()) });
        assert_eq!(hello(&client, 0).await.unwrap().reply.cost_usd, Some(cost));
    }
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
}
