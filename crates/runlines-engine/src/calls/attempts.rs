//! Keeping each attempt at one of our own model calls within the budget.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::BoxFuture;
use runlines_core::{Spend, locked};
use runlines_llm::{CallError, Client, ErrorKind, Watch};

use super::account::Planned;
use super::budget::Reservation;
use super::key::KeyHasher;
use super::limits::TrialLimits;
use crate::event::{Event, Party};
use crate::trial::Halt;

pub(super) struct Attempts<'a> {
    limits: &'a TrialLimits,
    party: Party,
    client: &'a Client,
    /// The request's size, which only a cost limit asks for.
    bytes: &'a (dyn Fn() -> u64 + Sync),
    pub(super) traceparent: Option<&'a str>,
    /// An attempt that was not billed leaves its reservation to the next.
    reservation: Mutex<Option<Reservation>>,
    halt: Mutex<Option<Halt>>,
}

impl<'a> Attempts<'a> {
    pub(super) fn new(
        limits: &'a TrialLimits,
        party: Party,
        client: &'a Client,
        bytes: &'a (dyn Fn() -> u64 + Sync),
    ) -> Self {
        let (traceparent, reservation, halt) = Default::default();
        Self { limits, party, client, bytes, traceparent, reservation, halt }
    }

    pub(super) fn take_reservation(&self) -> Reservation {
        locked(&self.reservation).take().unwrap_or_default()
    }

    /// What the call's `error` means for the trial.
    pub(super) fn halt_for(&self, error: CallError) -> Halt {
        match error.kind {
            ErrorKind::Cancelled => locked(&self.halt).take().unwrap_or(Halt::Paused),
            ErrorKind::Fatal => self.limits.refused(self.party, error.message),
            ErrorKind::Refused | ErrorKind::Transient => Halt::error(self.party, error.message),
        }
    }

    fn plan(&self) -> Planned {
        let (kind, bytes) = (KeyHasher::of(&(self.party, self.client.model())).0, (self.bytes)());
        let listed_usd = self.client.price_of_long_reply(bytes).unwrap_or_default();
        Planned { kind, bytes, listed_usd, ..Planned::default() }
    }
}

impl Watch for Attempts<'_> {
    fn admit(&self) -> Option<BoxFuture<'_, bool>> {
        let reserve = async move {
            match self.limits.reserve(|| self.plan()).await {
                Ok(reservation) => *locked(&self.reservation) = Some(reservation),
                Err(halt) => *locked(&self.halt) = Some(halt),
            }
            locked(&self.reservation).is_some()
        };
        locked(&self.reservation).is_none().then(|| Box::pin(reserve) as _)
    }

    fn billed(&self, spend: Spend) {
        self.take_reservation().settle_failed(spend);
        // A journal that cannot take this fails the trial's next commit as well.
        let _ = self.limits.note_billed(self.party, spend);
    }

    fn retry(&self, error: &CallError, _wait: Duration) {
        let retried = Event::Retried { party: self.party, error: error.message.clone() };
        let _ = self.limits.recorder.note(retried);
    }

    fn takes_broken_replies(&self) -> bool {
        self.party == Party::Target
    }

    fn traceparent(&self) -> Option<String> {
        self.traceparent.map(Into::into)
    }

    fn book(&self, gap: Duration) -> Option<BoxFuture<'_, Duration>> {
        let ledger = &self.limits.recorder.trial_runner.budget.ledger;
        // Hashed, since an address may contain a secret.
        let endpoint = format!("{:016x}", KeyHasher::of(&self.client.address()).0);
        Some(Box::pin(async move { ledger.book(&endpoint, gap).await }))
    }

    fn cancelled(&self) -> bool {
        self.limits.must_pause()
    }
}
