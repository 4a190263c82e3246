//! What Temporal schedules. Its payloads are a few numbers: no case, reply or key passes through it.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ChildWorkflowOptions,
    ContinueAsNewOptions, WorkflowContext, WorkflowResult, WorkflowTermination,
};

use crate::error::with_causes;
use crate::store::{RoundId, RoundSlot};
use crate::worker::Trials;

/// A trial adds at most six events to a history, which Temporal ends at 51,200.
const BATCH_TRIALS: u32 = 2_000;
/// Temporal allows 2,000 pending activities, but a batch's last trials leave its others' room
/// unused, so it is kept far narrower than it is long.
const BATCH_AT_ONCE: u32 = 50;
/// Temporal allows 2,000 pending children.
const MOST_LANES: u32 = 1_000;
/// After this many trials the parent continues as new, with an empty history.
const PARENT_TRIALS: u32 = MOST_LANES * BATCH_TRIALS;

/// A worker that is silent for this long loses its trials.
pub(crate) const SILENCE: Duration = Duration::from_secs(15);
/// Trials have timeouts of their own; Temporal insists on one.
const LONGEST_TRIAL: Duration = Duration::from_secs(30 * 24 * 3600);
/// Bounds a trial that kills each worker that takes it.
const MOST_ATTEMPTS: u32 = 20;

/// Every `step`th position of a round in `from..to`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub(crate) round: RoundId,
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) step: u32,
    pub(crate) at_once: u32,
}

/// How trials left Temporal. Their verdicts are not its business, so none is ever retried for one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Left {
    /// No more trials are to be started.
    pub(crate) stopped: bool,
    /// What went wrong that PostgreSQL could not be told.
    pub(crate) problem: Option<String>,
}

impl Left {
    pub(crate) const STOPPED: Self = Self { stopped: true, problem: None };

    fn add(&mut self, other: Self) {
        self.stopped |= other.stopped;
        self.problem = self.problem.take().or(other.problem);
    }
}

impl Stretch {
    /// Side by side, they take turns at the positions and share `at_once`.
    fn lanes(self) -> impl Iterator<Item = Self> {
        let at_once = self.at_once.min(self.to - self.from).min(MOST_LANES * BATCH_AT_ONCE);
        let step = at_once.div_ceil(BATCH_AT_ONCE);
        (0..step).map(move |lane| Self {
            from: self.from + lane,
            step,
            at_once: (at_once - lane).div_ceil(step),
            ..self
        })
    }

    fn batches(self) -> impl Iterator<Item = Self> {
        let span = self.step * BATCH_TRIALS;
        let starts = (self.from..self.to).step_by(span as usize);
        starts.map(move |from| Self { from, to: from.saturating_add(span).min(self.to), ..self })
    }
}

#[workflow]
#[derive(Default)]
pub(crate) struct Round;

#[workflow_methods]
impl Round {
    #[run(name = "runlines.round.v1")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>, all: Stretch) -> WorkflowResult<Left> {
        let to = all.from.saturating_add(PARENT_TRIALS).min(all.to);
        let (ctx, left) = (&*ctx, &RefCell::new(Left::default()));
        let lanes = Stretch { to, ..all }.lanes().map(|lane| async move {
            for batch in lane.batches() {
                if left.borrow().stopped || ctx.cancellation_token().is_cancelled() {
                    break;
                }
                let id = format!("{}-{}", ctx.workflow_id(), batch.from);
                let options = ChildWorkflowOptions::workflow_id(id);
                let child = ctx.start_child_workflow(Batch::run, batch, options).await?;
                let ended = child.result().await?;
                left.borrow_mut().add(ended);
            }
            WorkflowResult::Ok(())
        });
        let ended = join_all(lanes).await;
        if ctx.cancellation_token().is_cancelled() {
            return Err(WorkflowTermination::cancelled());
        }
        ended.into_iter().collect::<WorkflowResult<()>>()?;
        if to < all.to && !left.borrow().stopped {
            ctx.continue_as_new(Stretch { from: to, ..all }, ContinueAsNewOptions::default())?;
        }
        Ok(left.take())
    }
}

#[workflow]
#[derive(Default)]
pub(crate) struct Batch;

#[workflow_methods]
impl Batch {
    #[run(name = "runlines.batch.v1")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>, own: Stretch) -> WorkflowResult<Left> {
        let (ctx, left, next) = (&*ctx, &RefCell::new(Left::default()), &Cell::new(own.from));
        let one_by_one = |_| async move {
            while next.get() < own.to
                && !left.borrow().stopped
                && !ctx.cancellation_token().is_cancelled()
            {
                let position = next.replace(next.get().saturating_add(own.step));
                let round_slot = RoundSlot { round: own.round, position };
                let ended =
                    match ctx.execute_activity(Trials::play, round_slot, trial_options()).await {
                        Ok(ended) => ended,
                        Err(ActivityExecutionError::Cancelled(_)) => Left::STOPPED,
                        Err(error) => {
                            let problem = format!("a trial was given up: {}", with_causes(&error));
                            Left { stopped: false, problem: Some(problem) }
                        }
                    };
                left.borrow_mut().add(ended);
            }
        };
        join_all((0..own.at_once).map(one_by_one)).await;
        Ok(left.take())
    }
}

fn trial_options() -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .maximum_interval(Duration::from_secs(30))
        .maximum_attempts(MOST_ATTEMPTS);
    ActivityOptions::with_start_to_close_timeout(LONGEST_TRIAL)
        .heartbeat_timeout(SILENCE)
        .retry_policy(retries.build())
        // The replies in flight are kept before the run is called stopped.
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .do_not_eagerly_execute(true)
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_hold_every_trial_once_and_keep_within_temporals_limits() {
        let sizes = [(1, 8), (7, 1), (5_000, 100), (4_001, 51), (60_000, u32::MAX)];
        for (trials, at_once) in sizes.into_iter().chain([(PARENT_TRIALS, 49_951)]) {
            let all = Stretch { round: RoundId(1), from: 0, to: trials, step: 1, at_once };
            let width: u32 = all.lanes().map(|lane| lane.at_once).sum();
            assert_eq!(width, at_once.min(trials).min(50_000));
            assert!(all.lanes().count() < 2_000);
            assert!(all.lanes().flat_map(Stretch::batches).count() * 9 < 51_200);
            let mut plays = vec![0_u8; trials as usize];
            for batch in all.lanes().flat_map(Stretch::batches) {
                let positions = (batch.from..batch.to).step_by(batch.step as usize);
                assert!(positions.len() * 6 < 51_200 && (1..2_000).contains(&batch.at_once));
                positions.for_each(|position| plays[position as usize] += 1);
            }
            assert!(plays.iter().all(|plays| *plays == 1));
        }
    }
}
