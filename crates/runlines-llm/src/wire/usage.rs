use runlines_core::Usage;
use serde::Deserialize;
use serde_json::Value;

/// Token counts in any of the formats' spellings.
#[derive(Deserialize)]
pub(super) struct Counts {
    prompt_tokens: Option<f64>,
    completion_tokens: Option<f64>,
    input_tokens: Option<f64>,
    output_tokens: Option<f64>,
    total_tokens: Option<f64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    input_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
    prompt_cache_hit_tokens: Option<f64>,
    cache_read_input_tokens: Option<f64>,
    cache_creation_input_tokens: Option<f64>,
    // Gateways spell these in many ways, and no spelling may make a reply unreadable.
    #[serde(default)]
    cache_creation: Value,
    #[serde(default)]
    server_tool_use: Value,
    #[serde(default)]
    cost: Value,
    #[serde(default)]
    cost_details: Value,
    #[serde(default)]
    is_byok: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Details {
    cached_tokens: Option<f64>,
    cache_write_tokens: Option<f64>,
    reasoning_tokens: Option<f64>,
    audio_tokens: Option<f64>,
}

fn whole(count: Option<f64>) -> u64 {
    count.unwrap_or(0.0) as u64
}

/// The Responses format tells of searches only in its output `items`. Opening a page is free.
pub(super) fn count_searches<'a>(
    usage: &mut Usage,
    items: impl Iterator<Item = &'a Value> + Clone,
) {
    let count = |kind: &str| {
        let is_search =
            |item: &&Value| item["action"]["type"].as_str().is_none_or(|action| action == "search");
        items.clone().filter(|item| item["type"] == kind).filter(is_search).count() as u64
    };
    usage.web_searches = usage.web_searches.max(count("web_search_call"));
    usage.file_searches = usage.file_searches.max(count("file_search_call"));
}

impl Counts {
    /// What a gateway charged. With the user's own provider key that is only its fee, and the
    /// provider bills the rest.
    pub(super) fn cost_usd(&self) -> Option<f64> {
        let charged = self.cost.as_f64()?;
        let upstream = self.cost_details["upstream_inference_cost"].as_f64().unwrap_or(0.0);
        let is_billed_apart = self.is_byok.as_bool().unwrap_or(upstream > charged);
        Some(charged + if is_billed_apart { upstream } else { 0.0 })
    }

    fn cache_write_1h(&self) -> Option<f64> {
        self.cache_creation["ephemeral_1h_input_tokens"].as_f64()
    }

    fn web_searches(&self) -> Option<f64> {
        self.server_tool_use["web_search_requests"].as_f64()
    }

    /// OpenAI's way: cached tokens are inside the input.
    pub(super) fn inclusive(&self) -> Option<Usage> {
        let input = self.prompt_tokens.or(self.input_tokens)? as u64;
        let stated = self.completion_tokens.or(self.output_tokens);
        // Gemini counts reasoning in the total only.
        let output = whole(stated.or(self.total_tokens.map(|_| 0.0)))
            .max(whole(self.total_tokens).saturating_sub(input));
        let read = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let written =
            self.completion_tokens_details.or(self.output_tokens_details).unwrap_or_default();
        Some(Usage {
            input,
            output,
            cache_read: whole(read.cached_tokens.or(self.prompt_cache_hit_tokens)),
            cache_write: whole(read.cache_write_tokens.or(self.cache_creation_input_tokens)),
            reasoning: whole(written.reasoning_tokens).max(stated.map_or(0, |n| output - n as u64)),
            cache_write_1h: whole(self.cache_write_1h()),
            audio_input: whole(read.audio_tokens),
            audio_output: whole(written.audio_tokens),
            web_searches: whole(self.web_searches()),
            ..Usage::default()
        })
    }

    /// Anthropic's way: cached tokens are beside the input, and a stream restates some counts.
    pub(super) fn beside(&self, earlier: Option<Usage>) -> Option<Usage> {
        if self.input_tokens.is_none() && earlier.is_none() {
            return None;
        }
        let earlier = earlier.unwrap_or_default();
        let latest = |count, before: u64| whole(count).max(before);
        let cache_read = latest(self.cache_read_input_tokens, earlier.cache_read);
        let cache_write = latest(self.cache_creation_input_tokens, earlier.cache_write);
        let cached = earlier.cache_read.saturating_add(earlier.cache_write);
        let fresh = latest(self.input_tokens, earlier.input.saturating_sub(cached));
        let input = fresh.saturating_add(cache_read).saturating_add(cache_write);
        let output = latest(self.output_tokens, earlier.output);
        Some(Usage {
            input,
            output,
            cache_read,
            cache_write,
            cache_write_1h: latest(self.cache_write_1h(), earlier.cache_write_1h),
            web_searches: latest(self.web_searches(), earlier.web_searches),
            ..Usage::default()
        })
    }
}
