use std::num::{NonZeroU64, NonZeroUsize};

use runlines_core::suite::RunSettings;

/// The settings that may differ between a run and its resumes.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Pace and budget")]
pub(crate) struct Pace {
    /// Trials at once
    #[arg(short = 'w', long, visible_alias = "workers", value_name = "N")]
    parallelism: Option<NonZeroUsize>,
    /// The longest wait for one reply
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    per_turn_timeout_seconds: Option<f64>,
    /// Further tries of a call that failed
    #[arg(long, value_name = "N")]
    max_retries_per_turn: Option<u32>,
    /// Make no more calls once the run has cost this much
    #[arg(long, value_name = "DOLLARS", value_parser = positive)]
    max_cost: Option<f64>,
    /// The most model calls of the run
    #[arg(long, value_name = "N")]
    max_calls: Option<NonZeroU64>,
}

impl Pace {
    pub(crate) fn apply(&self, run: &mut RunSettings) {
        run.parallelism = self.parallelism.map_or(run.parallelism, Into::into);
        run.per_turn_timeout_seconds =
            self.per_turn_timeout_seconds.unwrap_or(run.per_turn_timeout_seconds);
        run.max_retries_per_turn = self.max_retries_per_turn.unwrap_or(run.max_retries_per_turn);
        run.max_cost_usd = self.max_cost.or(run.max_cost_usd);
        run.max_calls = self.max_calls.map(Into::into).or(run.max_calls);
    }
}

pub(crate) fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_start_matches('$').parse().ok();
    number.filter(|number| *number > 0.0 && *number <= 1e9).ok_or("it must be a number above 0")
}

pub(crate) fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number))
        .ok_or("it must be a number from 0 to 1")
}
