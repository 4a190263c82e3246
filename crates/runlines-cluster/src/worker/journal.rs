use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use runlines_core::locked;
use runlines_engine::journal::{Journal, JournalError, Row};
use runlines_engine::{Admission, Control, Ledger, Planned, Settlement};

use super::account::RoundAccount;
use crate::store::{Claim, Store};

/// What one attempt at one trial writes through.
pub(super) struct TrialJournal {
    store: Store,
    claim: Claim,
    control: Control,
    /// Rows stay until they are known to be stored, since a commit can be dropped halfway.
    unstored: Mutex<Vec<Row>>,
    /// How many events are stored. Held while writing.
    stored: tokio::sync::Mutex<usize>,
    uncounted: AtomicU64,
    account: RoundAccount,
    round_has_stopped: AtomicBool,
}

impl TrialJournal {
    /// `control` is drained when the round stops.
    pub(super) fn new(
        store: Store,
        claim: Claim,
        stored: usize,
        control: Control,
        account: RoundAccount,
    ) -> Self {
        Self {
            store,
            claim,
            control,
            unstored: Mutex::default(),
            stored: stored.into(),
            uncounted: 0.into(),
            account,
            round_has_stopped: false.into(),
        }
    }

    pub(super) fn round_has_stopped(&self) -> bool {
        self.round_has_stopped.load(Ordering::Relaxed)
    }
}

#[async_trait]
impl Journal for TrialJournal {
    fn queue(&self, rows: Vec<Row>) {
        locked(&self.unstored).extend(rows);
    }

    async fn commit(&self, rows: Vec<Row>) -> Result<(), JournalError> {
        self.queue(rows);
        let mut stored = self.stored.lock().await;
        if self.uncounted.load(Ordering::Relaxed) > 0 {
            self.count(0).await?;
        }
        let rows = locked(&self.unstored).clone();
        if rows.is_empty() {
            return Ok(());
        }
        let stop = self.store.append(self.claim, *stored, &rows).await?;
        locked(&self.unstored).drain(..rows.len());
        *stored += rows.len();
        if let Some(stop) = stop {
            self.round_has_stopped.store(true, Ordering::Relaxed);
            self.control.drain(stop);
        }
        Ok(())
    }
}

#[async_trait]
impl Ledger for TrialJournal {
    async fn count(&self, calls: u64) -> Result<u64, JournalError> {
        let more = self.uncounted.swap(0, Ordering::Relaxed).saturating_add(calls);
        Ok(self.store.count(self.claim.round_slot.round, more).await? - calls)
    }

    fn add_calls(&self, calls: u64) {
        self.uncounted.fetch_add(calls.min(1 << 32), Ordering::Relaxed);
    }

    async fn admit(&self, call: Planned) -> Result<Admission, JournalError> {
        self.account.admit(call).await
    }

    fn settle(&self, id: u64, settlement: Settlement) {
        self.account.settle(id, settlement);
    }

    async fn book(&self, endpoint: &str, gap: Duration) -> Duration {
        self.store.book(endpoint, gap).await.unwrap_or_else(|error| {
            self.control.drain(runlines_engine::Stop::Journal(error.to_string()));
            gap
        })
    }
}
