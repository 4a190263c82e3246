//! Running a plan: each step starts as soon as its dependencies have ended.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use super::board::LivePlan;
use super::{Plan, PlanStatus, Step, StepStatus};
use crate::delegation::{Delegated, MOST_AT_ONCE, Report, Subagent};
use crate::turn::Parent;
use crate::{Fatal, prompts};

const STEP_SECONDS: f64 = 120.0;

pub(super) struct Run<'a> {
    pub(super) live: &'a LivePlan,
    pub(super) parent: &'a Parent<'a>,
    pub(super) model: Option<String>,
}

impl Run<'_> {
    pub(super) async fn finish(&self) -> Result<Plan, Fatal> {
        self.parent.notify(Delegated::PlanCreated { plan: self.live.snapshot() }).await?;
        let mut running = FuturesUnordered::new();
        while self.live.change(|plan| plan.status != PlanStatus::Cancelled) {
            while running.len() < MOST_AT_ONCE
                && let Some(step) = self.live.change(Plan::start_next)
            {
                running.push(self.step(step));
            }
            tokio::select! {
                ended = running.next() => match ended {
                    Some(Ok(())) => {}
                    Some(Err(fatal)) => {
                        // The steps under way keep the calls that they paid for.
                        running.count().await;
                        return Err(fatal);
                    }
                    None => break,
                },
                () = self.live.edited.notified() => {
                    self.parent.notify(Delegated::PlanUpdated { plan: self.live.snapshot() }).await?;
                }
            }
        }
        drop(running);
        let plan = self.live.snapshot();
        self.parent.notify(Delegated::PlanCompleted { plan: plan.clone() }).await?;
        Ok(plan)
    }

    async fn step(&self, mut step: Step) -> Result<(), Fatal> {
        let plan = self.live.snapshot();
        let (subagent, plan_id) = (self.subagent_for(&step, &plan), || plan.plan_id.clone());
        self.parent
            .notify(Delegated::PlanStepStart { plan_id: plan_id(), step: step.clone() })
            .await?;
        loop {
            let label = format!("{}-try-{}", step.id, step.retries + 1);
            let Report { output, error, .. } = subagent.run(self.parent, &label).await?;
            if error.is_none() || step.retries == step.max_retries {
                let status =
                    if error.is_none() { StepStatus::Completed } else { StepStatus::Failed };
                step.result = output;
                step.end(status, error);
                self.keep(&step);
                return self
                    .parent
                    .notify(Delegated::PlanStepComplete { plan_id: plan_id(), step })
                    .await;
            }
            (step.status, step.error, step.retries) =
                (StepStatus::Retrying, error, step.retries + 1);
            self.keep(&step);
            self.parent
                .notify(Delegated::PlanStepRetry { plan_id: plan_id(), step: step.clone() })
                .await?;
        }
    }

    fn subagent_for(&self, step: &Step, plan: &Plan) -> Subagent {
        let results: Vec<_> =
            plan.dependencies(step).filter(|other| other.result.is_some()).collect();
        let values = json!({
            "plan_id": plan.plan_id, "task": plan.task, "id": step.id,
            "description": step.description, "results": results,
        });
        Subagent {
            name: step.id.clone(),
            task: prompts::PLAN_STEP.render(values),
            model: self.model.clone(),
            timeout: Some(STEP_SECONDS),
            ..Subagent::default()
        }
    }

    fn keep(&self, step: &Step) {
        self.live.change(|plan| {
            let is_running = plan.status == PlanStatus::Running;
            if let Some(kept) = plan.step_mut(&step.id).filter(|_| is_running) {
                kept.clone_from(step);
            }
        });
    }
}

/// A plan whose call is cancelled or fails must not read as running for ever.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.live.change(Plan::abandon);
    }
}
