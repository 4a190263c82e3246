use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use runlines_core::locked;
use tokio::sync::Notify;

use super::{Account, Admission, Planned, Settlement};
use crate::journal::JournalError;

/// Keeps what a run has spent: in this process, or where all processes of a cluster see it.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Counts `calls` as sent, and gives how many were sent before them.
    async fn count(&self, calls: u64) -> Result<u64, JournalError>;

    /// Counts calls that were made out of sight, with the journal's next commit at the latest.
    fn add_calls(&self, calls: u64);

    /// Waits until the run's [`Account`] decides on `call`.
    async fn admit(&self, call: Planned) -> Result<Admission, JournalError>;

    fn settle(&self, id: u64, settlement: Settlement);

    /// Takes the next of an endpoint's turns, which are `gap` apart, and gives the wait for it.
    async fn book(&self, _endpoint: &str, _gap: Duration) -> Duration {
        Duration::ZERO
    }
}

pub(super) struct LocalLedger {
    calls: Mutex<u64>,
    account: Mutex<Account>,
    /// Calls of a kind go in order, so a settlement wakes only the first of each.
    queues: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<()>>>>,
    settled: Notify,
}

impl LocalLedger {
    pub(super) fn new(calls: u64, account: Account) -> Self {
        let (queues, settled) = Default::default();
        Self { calls: calls.into(), account: account.into(), queues, settled }
    }

    fn add(&self, calls: u64) -> u64 {
        let mut sent = locked(&self.calls);
        let sum = sent.saturating_add(calls);
        std::mem::replace(&mut sent, sum)
    }
}

#[async_trait]
impl Ledger for LocalLedger {
    async fn count(&self, calls: u64) -> Result<u64, JournalError> {
        Ok(self.add(calls))
    }

    fn add_calls(&self, calls: u64) {
        self.add(calls);
    }

    async fn admit(&self, call: Planned) -> Result<Admission, JournalError> {
        let queue = Arc::clone(locked(&self.queues).entry(call.kind).or_default());
        let _first = queue.lock().await;
        loop {
            let settled = self.settled.notified();
            let decided = locked(&self.account).admit(call);
            match decided {
                Some(admission) => return Ok(admission),
                None => settled.await,
            }
        }
    }

    fn settle(&self, id: u64, settlement: Settlement) {
        locked(&self.account).settle(id, settlement);
        self.settled.notify_waiters();
    }
}
