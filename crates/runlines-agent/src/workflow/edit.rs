use serde::Deserialize;

use super::plan::MOST_STEPS;
use super::{Plan, PlanStatus, Step, StepStatus};
use crate::ToolError;

/// A change to a running plan: the arguments of `update_plan`.
#[derive(Clone, Debug, Deserialize)]
pub struct Edit {
    pub plan_id: String,
    pub action: Action,
    pub step_id: Option<String>,
    pub new_title: Option<String>,
    pub new_description: Option<String>,
    pub insert_after: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    AddStep,
    SkipStep,
    UpdateStep,
    CancelPlan,
}

impl Edit {
    pub(super) fn apply(self, plan: &mut Plan) -> Result<(), ToolError> {
        if plan.status != PlanStatus::Running {
            return Err(ToolError(format!("{} has ended, and cannot be changed", plan.plan_id)));
        }
        match self.action {
            Action::AddStep => self.add_step(plan)?,
            Action::SkipStep => self.pending_step(plan)?.end(StepStatus::Skipped, None),
            Action::UpdateStep => {
                let step = self.pending_step(plan)?;
                step.title = self.new_title.unwrap_or_else(|| step.title.clone());
                step.description = self.new_description.unwrap_or_else(|| step.description.clone());
            }
            Action::CancelPlan => {
                plan.cancel(self.reason.as_deref().unwrap_or("the plan was cancelled"))
            }
        }
        Ok(())
    }

    fn pending_step<'a>(&self, plan: &'a mut Plan) -> Result<&'a mut Step, ToolError> {
        let id = self.step_id.as_deref().ok_or_else(|| ToolError("`step_id` is missing".into()))?;
        match plan.step_mut(id) {
            Some(step) if step.status == StepStatus::Pending => Ok(step),
            Some(_) => Err(ToolError(format!("{id} is no longer waiting to run"))),
            None => Err(no_step(id)),
        }
    }

    /// Nothing depends on a new step, so it cannot close a cycle.
    fn add_step(self, plan: &mut Plan) -> Result<(), ToolError> {
        let place = |id: &str| plan.steps.iter().position(|step| step.id == id);
        let description = self.new_description.filter(|text| !text.trim().is_empty());
        let description =
            description.ok_or_else(|| ToolError("`new_description` is missing".into()))?;
        let mut fresh = (plan.steps.len() + 1..).map(|number| format!("step-{number}"));
        let id = self.step_id.or_else(|| fresh.find(|id| place(id).is_none())).unwrap_or_default();
        if place(&id).is_some() {
            return Err(ToolError(format!("the plan already has a step {id:?}")));
        }
        if plan.steps.len() >= MOST_STEPS {
            return Err(ToolError(format!("a plan has at most {MOST_STEPS} steps")));
        }
        let index = match &self.insert_after {
            Some(after) => place(after).ok_or_else(|| no_step(after))? + 1,
            None => plan.steps.len(),
        };
        let title = self.new_title.unwrap_or_else(|| id.clone());
        let depends_on = Vec::from_iter(self.insert_after);
        plan.steps.insert(index, Step { id, title, description, depends_on, ..Step::default() });
        Ok(())
    }
}

fn no_step(id: &str) -> ToolError {
    ToolError(format!("the plan has no step {id:?}"))
}
