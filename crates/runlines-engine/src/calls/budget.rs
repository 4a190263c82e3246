use std::sync::Arc;

use runlines_core::Spend;
use runlines_core::suite::RunSettings;

use super::ledger::LocalLedger;
use super::{Account, Admission, Ledger, Planned, Settlement};
use crate::journal::JournalError;

/// `--max-calls` and `--max-cost`, over the whole run and its resumes. A limit that is not set
/// never asks the ledger.
pub(crate) struct Budget {
    max_calls: Option<u64>,
    max_cost_usd: Option<f64>,
    pub(crate) ledger: Arc<dyn Ledger>,
}

/// Money reserved for one call or turn. Dropped unsettled, it was not billed.
#[derive(Default)]
pub(crate) struct Reservation(Option<(Arc<dyn Ledger>, u64)>);

/// Which limit is reached, in words for the user.
pub(crate) type Refusal = String;

impl Budget {
    pub(crate) fn new(settings: &RunSettings, spent: Spend) -> Self {
        // A model that had no price before may have been given one since.
        let limit = settings.max_cost_usd.unwrap_or_default();
        let account = Account::new(limit, spent.estimated_cost_usd(), false);
        Self::kept_in(settings, Arc::new(LocalLedger::new(spent.calls, account)))
    }

    pub(crate) fn kept_in(settings: &RunSettings, ledger: Arc<dyn Ledger>) -> Self {
        Self { max_calls: settings.max_calls, max_cost_usd: settings.max_cost_usd, ledger }
    }

    /// Counts `calls` as sent, unless no more may be.
    pub(crate) async fn count(&self, calls: u64) -> Result<Result<(), Refusal>, JournalError> {
        Ok(match self.max_calls {
            Some(most) if self.ledger.count(calls).await? >= most => {
                Err(format!("the budget of {most} calls is spent; raise --max-calls"))
            }
            _ => Ok(()),
        })
    }

    /// Counts calls that a target made out of sight and told of.
    pub(crate) fn add_calls(&self, calls: u64) {
        if self.max_calls.is_some() {
            self.ledger.add_calls(calls);
        }
    }

    /// Counts calls that were made without asking.
    pub(crate) fn add_unreserved(&self, spend: Spend) {
        self.add_calls(spend.calls);
        if self.max_cost_usd.is_some() {
            self.ledger.settle(fastrand::u64(..), Settlement::Unheld(spend.cost_usd()));
        }
    }

    /// Waits until there is money for the call, or none will be.
    pub(crate) async fn reserve(
        &self,
        plan: impl FnOnce() -> Planned,
    ) -> Result<Result<Reservation, Refusal>, JournalError> {
        let Some(most) = self.max_cost_usd else { return Ok(Ok(Reservation::default())) };
        let id = fastrand::u64(..);
        // Made first, so that a wait which is dropped leaves no reservation behind.
        let reservation = Reservation(Some((Arc::clone(&self.ledger), id)));
        Ok(match self.ledger.admit(Planned { id, ..plan() }).await? {
            Admission::Granted => Ok(reservation),
            Admission::Spent => Err(format!("the budget of ${most} is spent; raise --max-cost")),
            Admission::Unpriced => Err("--max-cost cannot be kept, since a call has no known \
                                        cost; set the model's `price`, or use --max-calls"
                .into()),
        })
    }
}

impl Reservation {
    /// For a whole reply.
    pub(crate) fn settle(mut self, spend: Spend) {
        self.end(Settlement::Cost(spend.cost_usd()));
    }

    /// For a reply that could not be used, and may not have come far enough to give its usage.
    pub(crate) fn settle_failed(mut self, spend: Spend) {
        self.end(match spend.cost_usd() {
            None if spend.tokens().is_none() => Settlement::Lost(spend.known_cost_usd),
            cost => Settlement::Cost(cost),
        });
    }

    /// Says that this turn's calls pass the proxy.
    pub(crate) fn mark_captured(&self) {
        self.0.iter().for_each(|(ledger, id)| ledger.settle(*id, Settlement::Captured));
    }

    fn end(&mut self, settlement: Settlement) {
        if let Some((ledger, id)) = self.0.take() {
            ledger.settle(id, settlement);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.end(Settlement::NotBilled);
    }
}
