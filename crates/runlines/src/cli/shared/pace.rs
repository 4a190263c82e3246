use std::num::{NonZeroU64, NonZeroUsize};

/// The settings that may differ between a run and its resumes.
#[derive(clap::Args, Clone, Copy)]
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

impl From<Pace> for runlines_app::Pace {
    fn from(flags: Pace) -> Self {
        Self {
            parallelism: flags.parallelism,
            per_turn_timeout_seconds: flags.per_turn_timeout_seconds,
            max_retries_per_turn: flags.max_retries_per_turn,
            max_cost: flags.max_cost,
            max_calls: flags.max_calls,
            ..Self::default()
        }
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
