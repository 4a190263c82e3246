use std::sync::Arc;
use std::time::{Duration, SystemTime};

use runlines_engine::event::Event;
use runlines_engine::journal::{Journal, Row};
use runlines_engine::trial::Trial;
use runlines_engine::{Control, Stop, TrialRunner};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::journal::TrialJournal;
use super::prepared_suites::PreparedSuites;
use crate::store::{Claim, Claimed, RoundSlot, Store};
use crate::workflow::{Left, SILENCE};
use crate::{ClusterError, Notify};

pub(super) const HEARTBEAT: Duration = Duration::from_secs(SILENCE.as_secs() / 5);

pub(crate) struct Trials {
    pub(super) store: Store,
    pub(super) prepared_suites: Arc<PreparedSuites>,
    pub(super) name: String,
    pub(super) notify: Notify,
}

#[activities]
impl Trials {
    /// Fails only when the trial is still to be played, by another attempt.
    #[activity(name = "runlines.trial.v1")]
    pub(crate) async fn play(
        self: Arc<Self>,
        ctx: ActivityContext,
        round_slot: RoundSlot,
    ) -> Result<Left, ActivityError> {
        let (claim, control) =
            (Claim { round_slot, attempt: attempt_of(&ctx) }, Control::default());
        let played = tokio::select! {
            played = self.attempt(claim, &control) => played,
            never = keep_in_touch(&ctx, &control) => match never {},
        };
        match played {
            Ok(Some(left)) => Ok(left),
            Ok(None) => Err(ActivityError::cancelled()),
            Err(ClusterError::UnknownRound) => {
                let problem = format!(
                    "the worker {} has another database; give all the same RUNLINES_DATABASE_URL",
                    self.name
                );
                Ok(Left { problem: Some(problem), ..Left::STOPPED })
            }
            Err(error) => {
                (self.notify)(&format!("A trial was left: {error}"));
                Err(error.into())
            }
        }
    }
}

impl Trials {
    /// `None` if this worker was told to let go of the trial.
    async fn attempt(&self, claim: Claim, control: &Control) -> Result<Option<Left>, ClusterError> {
        let Claimed { trial: id, place, repetition, brought, rows, stop } =
            self.store.claim(claim).await?.ok_or_else(ClusterError::superseded)?;

        let history: Vec<_> = rows.iter().map(Row::entry).collect::<Result<_, _>>()?;
        // An attempt may end the trial and be lost before it can say so.
        let has_ended = history.len() > brought
            && history.last().is_some_and(|last| matches!(last.event, Event::Finished(_)));
        if has_ended || stop.is_some() {
            return Ok(Some(Left { stopped: stop.is_some(), problem: None }));
        }
        let (prepared, account) = match self.prepared_suites.of(claim.round_slot.round).await? {
            Ok(ready) => ready,
            Err(why) => return self.stop(claim, &why).await,
        };
        let case = prepared.suite().cases.get(place).cloned().ok_or(ClusterError::UnknownRound)?;
        let journal = TrialJournal::new(
            self.store.clone(),
            claim,
            history.len(),
            control.clone(),
            account.clone(),
        );
        let journal = Arc::new(journal);
        let trial_runner =
            TrialRunner::shared(prepared, journal.clone(), journal.clone(), control.clone());
        let record = trial_runner.play(Trial { id, case, repetition }, history).await;
        account.flush().await;
        journal.commit(Vec::new()).await.map_err(|error| ClusterError::Run(error.0))?;
        match control.stop() {
            _ if journal.round_has_stopped() => Ok(Some(Left::STOPPED)),
            Some(why @ (Stop::Budget(_) | Stop::Refused { .. })) => self.stop(claim, why).await,
            _ if record.verdict.is_some() => Ok(Some(Left::default())),
            Some(Stop::Journal(message)) => Err(ClusterError::Run(message.clone())),
            _ => Ok(None),
        }
    }

    async fn stop(&self, claim: Claim, why: &Stop) -> Result<Option<Left>, ClusterError> {
        self.store.stop(claim.round_slot.round, why).await.map(|()| Some(Left::STOPPED))
    }
}

/// Rises with each of Temporal's attempts, and also when a server that lost its history is given
/// the round again and counts from 1.
fn attempt_of(ctx: &ActivityContext) -> i64 {
    let scheduled = ctx.info().scheduled_time.unwrap_or(SystemTime::UNIX_EPOCH);
    let micros = scheduled.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros();
    micros as i64 + i64::from(ctx.info().attempt)
}

/// Heartbeats go on after a cancellation, while the call in flight finishes.
async fn keep_in_touch(ctx: &ActivityContext, control: &Control) -> std::convert::Infallible {
    loop {
        tokio::select! {
            () = ctx.cancelled(), if control.stop().is_none() => control.drain(Stop::Interrupted),
            () = tokio::time::sleep(HEARTBEAT) => drop(ctx.record_heartbeat(()).await),
        }
    }
}
