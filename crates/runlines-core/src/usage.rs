use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::is_default;

/// The tokens of one model call. `input` includes both cache counts, and `output` includes
/// `reasoning`, whichever way the provider reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_read: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: u64,
    /// The part of `cache_write` that is kept for an hour, at a higher price.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_1h: u64,
    /// The parts of `input` and `output` that are sound.
    #[serde(skip_serializing_if = "is_default")]
    pub audio_input: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub audio_output: u64,
    /// The part of `output` that is images.
    #[serde(skip_serializing_if = "is_default")]
    pub image_output: u64,
    /// Calls of the provider's own tools that have a fee.
    #[serde(skip_serializing_if = "is_default")]
    pub web_searches: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub file_searches: u64,
}

/// A sum of model calls that keeps count of what it does not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Of the calls with a known price only.
    #[serde(skip_serializing_if = "is_default")]
    pub known_cost_usd: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub unpriced_calls: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub uncounted_calls: u64,
}

impl Spend {
    pub fn of_call(usage: Option<Usage>, cost_usd: Option<f64>) -> Self {
        Self {
            calls: 1,
            input_tokens: usage.map_or(0, |usage| usage.input),
            output_tokens: usage.map_or(0, |usage| usage.output),
            known_cost_usd: cost_usd.unwrap_or(0.0),
            unpriced_calls: cost_usd.is_none().into(),
            uncounted_calls: usage.is_none().into(),
        }
    }

    /// `None` when any call has no known price.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then_some(self.known_cost_usd)
    }

    /// What a budget counts for it: each call of unknown cost is taken at the mean of the rest.
    pub fn estimated_cost_usd(&self) -> f64 {
        let priced = self.calls.saturating_sub(self.unpriced_calls).max(1);
        self.known_cost_usd * (1.0 + self.unpriced_calls as f64 / priced as f64)
    }

    /// `None` when any call came back without token counts.
    pub fn tokens(&self) -> Option<u64> {
        (self.uncounted_calls == 0).then_some(self.input_tokens.saturating_add(self.output_tokens))
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.known_cost_usd += other.known_cost_usd;
        self.unpriced_calls = self.unpriced_calls.saturating_add(other.unpriced_calls);
        self.uncounted_calls = self.uncounted_calls.saturating_add(other.uncounted_calls);
    }
}
