use std::num::{NonZeroU64, NonZeroUsize};

use runlines_core::suite::RunSettings;

/// The settings that may differ between a run and its resumes. `None` keeps the suite's.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// Trials at once
    pub parallelism: Option<NonZeroUsize>,
    /// The longest wait for one reply
    pub per_turn_timeout_seconds: Option<f64>,
    /// Further tries of a call that failed
    pub max_retries_per_turn: Option<u32>,
    /// Make no more calls once the run has cost this much
    pub max_cost: Option<f64>,
    /// The most model calls of the run
    pub max_calls: Option<NonZeroU64>,
    pub ceiling: Ceiling,
}

/// Lowers the budget of a suite or a request, and never raises it.
#[derive(Clone, Copy, Default)]
pub struct Ceiling {
    pub calls: Option<u64>,
    pub dollars: Option<f64>,
}

impl Pace {
    pub(crate) fn apply(&self, run: &mut RunSettings) {
        run.parallelism = self.parallelism.map_or(run.parallelism, Into::into);
        run.per_turn_timeout_seconds =
            self.per_turn_timeout_seconds.unwrap_or(run.per_turn_timeout_seconds);
        run.max_retries_per_turn = self.max_retries_per_turn.unwrap_or(run.max_retries_per_turn);
        run.max_cost_usd = self.max_cost.or(run.max_cost_usd);
        run.max_calls = self.max_calls.map(Into::into).or(run.max_calls);
        run.max_calls = run.max_calls.into_iter().chain(self.ceiling.calls).min();
        run.max_cost_usd =
            run.max_cost_usd.into_iter().chain(self.ceiling.dollars).reduce(f64::min);
    }
}
