use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use runlines_core::{Spend, locked};
use runlines_engine::journal::{Journal, JournalError, Row};
use runlines_engine::{Control, Ledger};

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
    uncounted: Mutex<Spend>,
    round_has_stopped: AtomicBool,
}

impl TrialJournal {
    /// `control` is drained when the round stops.
    pub(super) fn new(store: Store, claim: Claim, stored: usize, control: Control) -> Self {
        Self {
            store,
            claim,
            control,
            unstored: Mutex::default(),
            stored: stored.into(),
            uncounted: Mutex::default(),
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
        if *locked(&self.uncounted) != Spend::default() {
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
    async fn count(&self, calls: u64) -> Result<Spend, JournalError> {
        let mut more = std::mem::take(&mut *locked(&self.uncounted));
        more += Spend { calls, ..Spend::default() };
        let sum = self.store.spend(self.claim.seat.round, more).await?;
        Ok(Spend { calls: sum.calls - calls, ..sum })
    }

    fn add(&self, spend: Spend) {
        *locked(&self.uncounted) += spend;
    }

    async fn book(&self, endpoint: &str, gap: Duration) -> Duration {
        self.store.book(endpoint, gap).await.unwrap_or_else(|error| {
            self.control.drain(runlines_engine::Stop::Journal(error.to_string()));
            gap
        })
    }
}
