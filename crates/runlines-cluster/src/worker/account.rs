//! This worker's use of a round's account. One task writes for all its trials, in batches.

use std::collections::HashSet;
use std::time::Duration;

use runlines_engine::journal::JournalError;
use runlines_engine::{Admission, Planned, Settlement};
use tokio::sync::{mpsc, oneshot};

use super::activity::HEARTBEAT;
use crate::ClusterError;
use crate::store::{Reading, RoundId, SharedAccount, Store};
use crate::workflow::SILENCE;

/// How often calls that wait look for money that other workers have released.
const POLL: Duration = Duration::from_millis(50);

/// Cheap to clone. The task ends with the last clone.
#[derive(Clone)]
pub(super) struct RoundAccount(mpsc::UnboundedSender<Request>);

type Decided = oneshot::Sender<Result<Admission, JournalError>>;

enum Request {
    Admit(Planned, Decided),
    Settle(u64, Settlement),
    Flush(oneshot::Sender<()>),
}

struct Writer {
    store: Store,
    round: RoundId,
    limit: f64,
    id: u64,
    waiting: Vec<(Planned, Decided)>,
    settlements: Vec<(u64, Settlement)>,
    has_holds: bool,
}

impl RoundAccount {
    pub(super) fn open(store: Store, round: RoundId, limit: f64) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let (id, waiting, settlements) = (fastrand::u64(..), Vec::new(), Vec::new());
        let writer = Writer { store, round, limit, id, waiting, settlements, has_holds: false };
        tokio::spawn(writer.serve(requests));
        Self(sender)
    }

    pub(super) async fn admit(&self, call: Planned) -> Result<Admission, JournalError> {
        let (decided, decision) = oneshot::channel();
        let _ = self.0.send(Request::Admit(call, decided));
        decision.await.unwrap_or_else(|_| Err(JournalError("the budget cannot be read".into())))
    }

    pub(super) fn settle(&self, id: u64, settlement: Settlement) {
        let _ = self.0.send(Request::Settle(id, settlement));
    }

    /// Waits for the settlements so far to be written.
    pub(super) async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.0.send(Request::Flush(done));
        let _ = written.await;
    }
}

impl Writer {
    async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        loop {
            let (mut batch, mut flushes) = (Vec::new(), Vec::new());
            let pause = if self.waiting.is_empty() { HEARTBEAT } else { POLL };
            if tokio::time::timeout(pause, requests.recv_many(&mut batch, usize::MAX)).await
                == Ok(0)
            {
                return;
            }
            for request in batch {
                match request {
                    Request::Admit(call, decided) => self.waiting.push((call, decided)),
                    Request::Settle(id, settlement) => self.settlements.push((id, settlement)),
                    Request::Flush(done) => flushes.push(done),
                }
            }
            self.waiting.retain(|(_, decided)| !decided.is_closed());
            if self.has_holds || !self.waiting.is_empty() || !self.settlements.is_empty() {
                let written = self.write().await;
                self.answer(written);
            }
            drop(flushes);
        }
    }

    fn answer(&mut self, written: Result<Vec<Option<Admission>>, ClusterError>) {
        for (place, (call, decided)) in std::mem::take(&mut self.waiting).into_iter().enumerate() {
            let decision = written.as_ref().map(|decisions| decisions[place]);
            match decision.map_err(|error| JournalError(error.to_string())).transpose() {
                Some(decision) => drop(decided.send(decision)),
                None => self.waiting.push((call, decided)),
            }
        }
    }

    /// Applies the settlements, and gives the decision on each call that waits.
    async fn write(&mut self) -> Result<Vec<Option<Admission>>, ClusterError> {
        let mut reading = self.store.account(self.round, self.limit).await?;
        loop {
            let (mut shared, decisions) = self.changed(&reading);
            let lease = shared.leases.entry(self.id).or_default();
            let has_holds = !lease.holds.is_empty();
            let is_due = has_holds && reading.now - lease.renewed_at >= HEARTBEAT.as_secs() as i64;
            let number = reading.number + 1;
            (lease.renewed_at, lease.wrote) = (reading.now, number);
            if (is_due || shared.account != reading.shared.account)
                && !self.store.replace_account(self.round, reading.number, &shared).await?
            {
                reading = self.store.account(self.round, self.limit).await?;
                if reading.shared.leases.get(&self.id).is_none_or(|lease| lease.wrote != number) {
                    continue;
                }
            }
            self.has_holds = has_holds;
            self.settlements.clear();
            return Ok(decisions);
        }
    }

    fn changed(&self, reading: &Reading) -> (SharedAccount, Vec<Option<Admission>>) {
        let SharedAccount { mut account, mut leases } = reading.shared.clone();
        self.settlements.iter().for_each(|(id, settlement)| account.settle(*id, *settlement));
        leases.retain(|worker, lease| {
            let is_alive =
                *worker == self.id || reading.now - lease.renewed_at <= SILENCE.as_secs() as i64;
            if !is_alive {
                // The calls of a worker that was lost may have been billed.
                lease.holds.iter().for_each(|id| account.settle(*id, Settlement::Lost(0.0)));
            }
            is_alive
        });
        let holds = &mut leases.entry(self.id).or_default().holds;
        let mut blocked = HashSet::new();
        let decide = |(call, _): &(Planned, Decided)| {
            let decision = if blocked.contains(&call.kind) { None } else { account.admit(*call) };
            match decision {
                Some(_) => holds.push(call.id),
                None => drop(blocked.insert(call.kind)),
            }
            decision
        };
        let decisions = self.waiting.iter().map(decide).collect();
        holds.retain(|id| account.is_held(*id));
        (SharedAccount { account, leases }, decisions)
    }
}
