use std::sync::{Mutex, MutexGuard};

use runlines_core::Spend;
use runlines_core::locked;
use runlines_core::suite::RunSettings;

/// `--max-calls` and `--max-cost`, over the whole run and its resumes.
pub(crate) struct Budget {
    max_calls: Option<u64>,
    max_cost_usd: Option<f64>,
    /// A call counts when it is sent, and its cost when it returns.
    spent: Mutex<Spend>,
}

impl Budget {
    pub(crate) fn new(settings: &RunSettings, spent: Spend) -> Self {
        // Calls of unknown price from before this budget was set cannot be held against it.
        let spent = Spend { unpriced_calls: 0, ..spent }.into();
        Self { max_calls: settings.max_calls, max_cost_usd: settings.max_cost_usd, spent }
    }

    /// Takes `calls` from the budget, or says which limit is reached.
    pub(crate) fn reserve(&self, calls: u64) -> Result<(), String> {
        let mut spent = self.spent();
        match (self.max_calls, self.max_cost_usd) {
            (Some(most), _) if spent.calls >= most => {
                Err(format!("the budget of {most} calls is spent; raise --max-calls"))
            }
            (_, Some(most)) if spent.known_cost_usd >= most => {
                Err(format!("the budget of ${most} is spent; raise --max-cost"))
            }
            (_, Some(_)) if spent.unpriced_calls > 0 => {
                Err("--max-cost cannot be kept, since a call has no known cost; set the model's \
                 `price`, or use --max-calls"
                    .into())
            }
            _ => {
                spent.calls += calls;
                Ok(())
            }
        }
    }

    /// Adds the cost of a call that was reserved.
    pub(crate) fn settle(&self, spend: Spend) {
        *self.spent() += Spend { calls: 0, ..spend };
    }

    /// Adds calls that a target made out of sight and told of.
    pub(crate) fn add_reported(&self, spend: Spend) {
        *self.spent() += spend;
    }

    fn spent(&self) -> MutexGuard<'_, Spend> {
        locked(&self.spent)
    }
}
