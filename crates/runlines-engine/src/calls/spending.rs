//! What a trial takes from the run's budget, for its own calls and for those of its target.

use runlines_core::suite::Spending;
use runlines_core::{ErrorSource, Spend, locked};

use super::account::TURN;
use super::budget::Refusal;
use super::{Meter, Planned, Reservation};
use crate::Stop;
use crate::event::{Event, Party};
use crate::trial::Halt;

impl Meter {
    /// Takes `calls` from `--max-calls`. With 0, sees that it has room for one.
    pub(crate) async fn count(&self, calls: u64) -> Result<(), Halt> {
        self.recorder.trial_runner.budget.count(calls).await?.map_err(|why| self.over_budget(why))
    }

    /// Takes one call from the budget, and holds money for it. May wait for calls in flight.
    pub(crate) async fn reserve(
        &self,
        plan: impl FnOnce() -> Planned,
    ) -> Result<Reservation, Halt> {
        let reservation = self.hold(plan).await?;
        self.count(1).await.map(|()| reservation)
    }

    /// As `reserve`, for a call that the target makes within its turn. Gives the call's id.
    pub(crate) async fn reserve_captured(
        &self,
        plan: impl FnOnce() -> Planned,
    ) -> Result<u64, Halt> {
        locked(&self.turn).mark_captured();
        let held =
            self.recorder.trial_runner.budget.hold(|| Planned { is_captured: true, ..plan() });
        let reservation = held.await?.map_err(|why| self.over_budget(why))?;
        self.count(1).await?;
        let id = fastrand::u64(..);
        locked(&self.captured).insert(id, reservation);
        Ok(id)
    }

    /// `None` if the call's turn has ended without it.
    pub(crate) fn take_captured(&self, id: u64) -> Option<Reservation> {
        locked(&self.captured).remove(&id)
    }

    /// Holds money for a turn of a target that may make calls out of sight and report them.
    pub(crate) async fn reserve_turn(&self) -> Result<(), Halt> {
        let target = &self.recorder.trial_runner.prepared.suite().target;
        if target.facts().spending != Spending::ByCall {
            let bytes = || json_size(&crate::target::plain_messages(&self.recorder.record()));
            let held = self.hold(|| Planned { kind: TURN, bytes: bytes(), ..Planned::default() });
            *locked(&self.turn) = held.await?;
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
            self.recorder.note(Event::Billed { party: Party::Target, spend })?;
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
            trial_runner.budget.add_unheld(spend);
            self.recorder.note(Event::Billed { party: Party::Target, spend })?;
        }
        Ok(())
    }

    async fn hold(&self, plan: impl FnOnce() -> Planned) -> Result<Reservation, Halt> {
        let held = self.recorder.trial_runner.budget.hold(plan).await?;
        // The run may have been stopped during the wait.
        if self.must_pause() {
            Err(Halt::Paused)
        } else {
            held.map_err(|why| self.over_budget(why))
        }
    }

    fn over_budget(&self, why: Refusal) -> Halt {
        self.recorder.trial_runner.control.drain(Stop::Budget(why.clone()));
        Halt::error(ErrorSource::Budget, why)
    }
}

pub(super) fn json_size(value: &impl serde::Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |json| json.len() as u64)
}
