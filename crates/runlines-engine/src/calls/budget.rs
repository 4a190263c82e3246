use std::sync::{Arc, Mutex};

use runlines_core::Spend;
use runlines_core::locked;
use runlines_core::suite::RunSettings;

use super::Ledger;
use crate::journal::JournalError;

/// `--max-calls` and `--max-cost`, over the whole run and its resumes.
pub(crate) struct Budget {
    max_calls: Option<u64>,
    max_cost_usd: Option<f64>,
    /// A call counts when it is sent, and its cost when it returns.
    spent: Mutex<Spend>,
    /// Counts in place of `spent` when other processes spend too.
    pub(crate) ledger: Option<Arc<dyn Ledger>>,
}

impl Budget {
    pub(crate) fn new(settings: &RunSettings, spent: Spend) -> Self {
        // Calls of unknown price from before this budget was set cannot be held against it.
        let spent = Spend { unpriced_calls: 0, ..spent }.into();
        let (max_calls, max_cost_usd) = (settings.max_calls, settings.max_cost_usd);
        Self { max_calls, max_cost_usd, spent, ledger: None }
    }

    /// Takes `calls` from the budget, or says which limit is reached.
    pub(crate) async fn reserve(&self, calls: u64) -> Result<Option<String>, JournalError> {
        if let Some(ledger) = self.shared() {
            return Ok(self.reached(&ledger.count(calls).await?));
        }
        let mut spent = locked(&self.spent);
        let reached = self.reached(&spent);
        spent.calls += if reached.is_none() { calls } else { 0 };
        Ok(reached)
    }

    /// Adds the cost of a call that was reserved.
    pub(crate) fn settle(&self, spend: Spend) {
        self.add_reported(Spend { calls: 0, ..spend });
    }

    /// Adds calls that a target made out of sight and told of.
    pub(crate) fn add_reported(&self, spend: Spend) {
        match self.shared() {
            Some(ledger) => ledger.add(spend),
            None => *locked(&self.spent) += spend,
        }
    }

    /// With no limit there is nothing to agree on.
    fn shared(&self) -> Option<&dyn Ledger> {
        self.ledger.as_deref().filter(|_| self.max_calls.is_some() || self.max_cost_usd.is_some())
    }

    fn reached(&self, spent: &Spend) -> Option<String> {
        match (self.max_calls, self.max_cost_usd) {
            (Some(most), _) if spent.calls >= most => {
                Some(format!("the budget of {most} calls is spent; raise --max-calls"))
            }
            (_, Some(most)) if spent.known_cost_usd >= most => {
                Some(format!("the budget of ${most} is spent; raise --max-cost"))
            }
            (_, Some(_)) if spent.unpriced_calls > 0 => Some(
                "--max-cost cannot be kept, since a call has no known cost; set the model's \
                 `price`, or use --max-calls"
                    .into(),
            ),
            _ => None,
        }
    }
}
