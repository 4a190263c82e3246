use std::time::Duration;

use async_trait::async_trait;
use runlines_core::Spend;

use crate::journal::JournalError;

/// Keeps the budget and the rate limits of a run that several processes play.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Counts `calls` as sent, and gives what all had spent before them.
    async fn count(&self, calls: u64) -> Result<Spend, JournalError>;

    /// Adds to what is spent, with the journal's next commit at the latest.
    fn add(&self, spend: Spend);

    /// Takes the next of an endpoint's turns, which are `gap` apart, and gives the wait for it.
    async fn book(&self, endpoint: &str, gap: Duration) -> Duration;
}
