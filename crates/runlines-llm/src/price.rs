//! What a call cost. The table is decoded at its first use.

use genai_prices::{PriceRequest, UsageKey};
use reqwest::header::HeaderMap;
use runlines_core::Usage;
use runlines_core::suite::{ModelSpec, Price};

use crate::provider::Provider;

/// The fees of OpenAI and Anthropic. The table has them for only some of the models that search.
const WEB_SEARCH_USD: f64 = 10.0 / 1000.0;
const FILE_SEARCH_USD: f64 = 2.5 / 1000.0;
/// Google charges for each query, and before Gemini 3 for each call that searched.
const GOOGLE_QUERY_USD: f64 = 14.0 / 1000.0;
const GOOGLE_SEARCHING_CALL_USD: f64 = 35.0 / 1000.0;
/// The price of a one-hour cache write, as a multiple of the input's.
const HOUR_CACHE_FACTOR: f64 = 2.0;

/// The usage that a budget allows for before a request of this size has its reply.
pub fn long_reply_to(request_bytes: u64, output_cap: Option<u64>) -> Usage {
    // SDKs set caps that no ordinary reply comes near.
    let output = output_cap.map_or(4096, |cap| cap.min(16_384));
    Usage { input: request_bytes / 3, output, ..Usage::default() }
}

/// What LiteLLM's gateway says that a call cost.
pub fn cost_in_headers(headers: &HeaderMap) -> Option<f64> {
    let cost: f64 = headers.get("x-litellm-response-cost")?.to_str().ok()?.parse().ok()?;
    (cost.is_finite() && cost >= 0.0).then_some(cost)
}

/// The list price in US dollars of a call to `provider:model` or to a bare model name.
pub fn price_of(model: &str, usage: Usage) -> Option<f64> {
    match Provider::split(model) {
        Some((provider, name)) => listed(Some(provider.price_list?), name, usage),
        None => listed(None, model, usage),
    }
}

/// The same at the suite's own price, if it sets one.
pub fn price_of_spec(spec: &ModelSpec, usage: Usage) -> Option<f64> {
    spec.price.map(|price| at_price(price, usage)).or_else(|| price_of(&spec.model, usage))
}

/// Without a provider, only a model that one vendor alone sells has a price: open weights cost
/// what their host asks.
pub(crate) fn listed(provider: Option<&str>, model: &str, usage: Usage) -> Option<f64> {
    let (provider, model) = match provider {
        Some(provider) => (provider, model),
        None => model.rsplit('/').next().and_then(|name| Some((vendor_of(name)?, name)))?,
    };
    let tokens = genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, usage.input as f64),
        (UsageKey::OUTPUT_TOKENS, usage.output as f64),
        (UsageKey::CACHE_READ_TOKENS, usage.cache_read as f64),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write as f64),
        (UsageKey::CACHE_WRITE_1H_TOKENS, usage.cache_write_1h.min(usage.cache_write) as f64),
        (UsageKey::INPUT_AUDIO_TOKENS, usage.audio_input.min(fresh_input(usage)) as f64),
        (UsageKey::CACHE_AUDIO_READ_TOKENS, 0.0),
        (UsageKey::OUTPUT_AUDIO_TOKENS, usage.audio_output.min(usage.output) as f64),
        (UsageKey::OUTPUT_IMAGE_TOKENS, usage.image_output.min(usage.output) as f64),
    ]);
    let price =
        genai_prices::calculate(&PriceRequest::new(model, &tokens).with_provider_id(provider))
            .ok()?;
    let fees = if model.starts_with("gemini") { google_fees(model, usage) } else { fees(usage) };
    (!is_later_version(model, &price.model_id)).then_some(price.total_price + fees)
}

fn vendor_of(model: &str) -> Option<&'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| model.starts_with(prefix));
    match () {
        () if starts(&["gpt-oss"]) => None,
        () if starts(&["gpt-", "chatgpt-", "ft:gpt-", "o1", "o3", "o4"]) => Some("openai"),
        () if starts(&["text-embedding-3", "text-embedding-ada"]) => Some("openai"),
        () if starts(&["claude"]) => Some("anthropic"),
        () if starts(&["gemini"]) => Some("google"),
        () if starts(&["grok"]) => Some("x-ai"),
        () if starts(&["deepseek-chat", "deepseek-reasoner"]) => Some("deepseek"),
        () => None,
    }
}

/// The table matches some names by prefix, which would take version 4-10 for 4-1.
fn is_later_version(model: &str, listed: &str) -> bool {
    let rest = model.strip_prefix(listed).unwrap_or_default();
    let minor = rest.strip_prefix(['-', '.']).unwrap_or(rest).split('-').next().unwrap_or_default();
    minor.len() <= 2 && minor.parse::<u8>().is_ok_and(|minor| minor > 0 || rest.starts_with('0'))
}

pub(crate) fn at_price(price: Price, usage: Usage) -> f64 {
    let for_an_hour = usage.cache_write_1h.min(usage.cache_write);
    let write_price = price.cache_write.unwrap_or(price.input);
    let millionths = fresh_input(usage) as f64 * price.input
        + usage.cache_read as f64 * price.cache_read.unwrap_or(price.input)
        + (usage.cache_write - for_an_hour) as f64 * write_price
        + for_an_hour as f64 * write_price.max(HOUR_CACHE_FACTOR * price.input)
        + usage.output as f64 * price.output;
    millionths / 1e6 + fees(usage)
}

fn fresh_input(usage: Usage) -> u64 {
    usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write)
}

fn fees(usage: Usage) -> f64 {
    usage.web_searches as f64 * WEB_SEARCH_USD + usage.file_searches as f64 * FILE_SEARCH_USD
}

fn google_fees(model: &str, usage: Usage) -> f64 {
    match model.starts_with("gemini-2") {
        true => usage.web_searches.min(1) as f64 * GOOGLE_SEARCHING_CALL_USD,
        false => usage.web_searches as f64 * GOOGLE_QUERY_USD,
    }
}
