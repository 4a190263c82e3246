//! What a call cost. The table is decoded at its first use.

use genai_prices::{PriceRequest, UsageKey};
use runlines_core::Usage;
use runlines_core::suite::Price;

use crate::provider::Provider;

/// The list price in US dollars of a call to `provider:model` or to a bare model name.
pub fn price_of(model: &str, usage: Usage) -> Option<f64> {
    match Provider::split(model) {
        Some((provider, name)) => listed(Some(provider.price_list?), name, usage),
        None => listed(None, model, usage),
    }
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
    ]);
    let price =
        genai_prices::calculate(&PriceRequest::new(model, &tokens).with_provider_id(provider))
            .ok()?;
    (!is_later_version(model, &price.model_id)).then_some(price.total_price)
}

fn vendor_of(model: &str) -> Option<&'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| model.starts_with(prefix));
    match () {
        () if starts(&["gpt-oss"]) => None,
        () if starts(&["gpt-", "chatgpt-", "ft:gpt-", "o1", "o3", "o4"]) => Some("openai"),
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
    let fresh = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let millionths = fresh as f64 * price.input
        + usage.cache_read as f64 * price.cache_read.unwrap_or(price.input)
        + usage.cache_write as f64 * price.cache_write.unwrap_or(price.input)
        + usage.output as f64 * price.output;
    millionths / 1e6
}
