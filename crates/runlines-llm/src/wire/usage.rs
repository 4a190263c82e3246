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
    pub(super) cost: Option<Value>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Details {
    cached_tokens: Option<f64>,
    cache_write_tokens: Option<f64>,
    reasoning_tokens: Option<f64>,
}

fn whole(count: Option<f64>) -> u64 {
    count.unwrap_or(0.0) as u64
}

impl Counts {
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
        Some(Usage { input, output, cache_read, cache_write, reasoning: 0 })
    }
}
