//! What one trial may still do: its share of the run's budget, its timeouts, and whether the run
//! is stopping.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_core::suite::Spending;
use runlines_core::{ErrorSource, Spend, locked};
use runlines_llm::Patience;

use super::account::{Planned, TURN};
use super::budget::{Refusal, Reservation};
use crate::Stop;
use crate::event::{Event, Party};
use crate::trial::{Halt, Recorder};

pub(crate) struct TrialLimits {
    pub(super) recorder: Arc<Recorder>,
    /// What is reserved for the turn under way of a target that makes its own calls.
    turn: Mutex<Reservation>,
    /// And for each of its captured calls in flight.
    captured: Mutex<HashMap<u64, Reservation>>,
}

impl TrialLimits {
    pub(super) fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, turn: Mutex::default(), captured: Mutex::default() }
    }

    pub(crate) fn patience(&self, party: Party) -> Patience {
        let patience = self.recorder.trial_runner.prepared.patience;
        let own = self.recorder.trial.case.timeout_seconds.filter(|_| party == Party::Target);
        let timeout = own.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Patience { timeout: timeout.unwrap_or(patience.timeout), ..patience }
    }

    /// Whether the run is stopping and this trial with it. After a Ctrl-C, a conversation that
    /// could not be continued later is still brought to its end.
    pub(crate) fn must_pause(&self) -> bool {
        let Recorder { trial_runner, trial, .. } = &*self.recorder;
        match trial_runner.control.stop() {
            None | Some(Stop::Budget(_)) => false,
            Some(Stop::Interrupted) => {
                let record = self.recorder.record();
                let keeps_state =
                    trial_runner.prepared.suite().target.keeps_state() || trial.case.has_commands();
                !(keeps_state && record.ending.is_none() && !record.exchanges.is_empty())
            }
            Some(_) => true,
        }
    }

    /// Before a turn of the target, whose calls are reserved as it makes them.
    pub(crate) async fn admit_turn(&self) -> Result<(), Halt> {
        self.recorder.commit().await?;
        if self.must_pause() { Err(Halt::Paused) } else { Ok(()) }
    }

    /// Stops the run, since every other call would be refused as well.
    pub(crate) fn refused(&self, party: Party, message: String) -> Halt {
        let trial_runner = &self.recorder.trial_runner;
        let message = trial_runner.prepared.secrets.hide(&message).into_owned();
        trial_runner.control.drain(Stop::Refused { party, message: message.clone() });
        Halt::error(party, message)
    }

    /// For a call that leaves no chat reply in the journal.
    pub(crate) fn note_billed(&self, party: Party, spend: Spend) -> Result<(), Halt> {
        Ok(self.recorder.note(Event::Billed { party, spend })?)
    }

    /// Takes `calls` from `--max-calls`. With 0, sees that it has room for one.
    pub(crate) async fn count(&self, calls: u64) -> Result<(), Halt> {
        self.recorder.trial_runner.budget.count(calls).await?.map_err(|why| self.over_budget(why))
    }

    /// Takes one call from the budget, and reserves money for it. May wait for calls in flight.
    pub(crate) async fn reserve(
        &self,
        plan: impl FnOnce() -> Planned,
    ) -> Result<Reservation, Halt> {
        let reservation = self.reserve_money(plan).await?;
        self.count(1).await.map(|()| reservation)
    }

    /// As `reserve`, for a call that the target makes within its turn. Gives the call's id.
    pub(crate) async fn reserve_captured(
        &self,
        plan: impl FnOnce() -> Planned,
    ) -> Result<u64, Halt> {
        locked(&self.turn).mark_captured();
        let reserved =
            self.recorder.trial_runner.budget.reserve(|| Planned { is_captured: true, ..plan() });
        let reservation = reserved.await?.map_err(|why| self.over_budget(why))?;
        self.count(1).await?;
        let id = fastrand::u64(..);
        locked(&self.captured).insert(id, reservation);
        Ok(id)
    }

    /// `None` if the call's turn has ended without it.
    pub(crate) fn take_captured(&self, id: u64) -> Option<Reservation> {
        locked(&self.captured).remove(&id)
    }

    /// Reserves money for a turn of a target that may make calls out of sight and report them.
    pub(crate) async fn reserve_turn(&self) -> Result<(), Halt> {
        let target = &self.recorder.trial_runner.prepared.suite().target;
        if target.facts().spending != Spending::ByCall {
            let bytes = || json_size(&crate::target::plain_messages(&self.recorder.record()));
            let reserved =
                self.reserve_money(|| Planned { kind: TURN, bytes: bytes(), ..Planned::default() });
            *locked(&self.turn) = reserved.await?;
        }
        Ok(())
    }

    /// Ends the turn with what the target says that it spent. `None` if it gave no answer.
    pub(crate) fn settle_turn(&self, reported: Option<Spend>) -> Result<(), Halt> {
        self.count_calls_between_turns()?;
        let unanswered = std::mem::take(&mut *locked(&self.captured));
        for reservation in unanswered.into_values() {
            let spend = Spend::of_call(None, None);
            reservation.settle_failed(spend);
            self.note_billed(Party::Target, spend)?;
        }
        let reservation = std::mem::take(&mut *locked(&self.turn));
        let Some(spend) = reported else { return Ok(()) };
        reservation.settle(spend);
        let trial_runner = &self.recorder.trial_runner;
        let counted = trial_runner.prepared.suite().target.facts().spending == Spending::ByRequest;
        trial_runner.budget.add_calls(spend.calls.saturating_sub(counted.into()));
        Ok(())
    }

    /// Makes this trial pay for the captured calls that belong to no turn.
    fn count_calls_between_turns(&self) -> Result<(), Halt> {
        let trial_runner = &self.recorder.trial_runner;
        let spend = std::mem::take(&mut *locked(&trial_runner.prepared.between_turns));
        if spend.calls > 0 {
            trial_runner.budget.add_unreserved(spend);
            self.note_billed(Party::Target, spend)?;
        }
        Ok(())
    }

    async fn reserve_money(&self, plan: impl FnOnce() -> Planned) -> Result<Reservation, Halt> {
        let reserved = self.recorder.trial_runner.budget.reserve(plan).await?;
        // The run may have been stopped during the wait.
        if self.must_pause() {
            Err(Halt::Paused)
        } else {
            reserved.map_err(|why| self.over_budget(why))
        }
    }

    fn over_budget(&self, why: Refusal) -> Halt {
        tracing::info!(trial = %self.recorder.trial.id, why, "a call was refused by the budget");
        self.recorder.trial_runner.control.drain(Stop::Budget(why.clone()));
        Halt::error(ErrorSource::Budget, why)
    }
}

pub(super) fn json_size(value: &impl serde::Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |json| json.len() as u64)
}
