use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use runlines_core::locked;
use tokio::sync::Notify;

use super::{Edit, Plan, PlanStatus, Step};
use crate::ToolError;

/// The plans of one chat or trial. As a provider it offers `workflow_execute`, `get_plan_status`
/// and `update_plan`.
pub struct Plans {
    prefix: String,
    plans: Mutex<Vec<Arc<LivePlan>>>,
}

pub(super) struct LivePlan {
    plan: Mutex<Plan>,
    pub(super) edited: Notify,
}

impl Plans {
    /// Plans are named `PREFIX-1`, `PREFIX-2` and so on, after the `earlier` ones.
    pub fn new(prefix: impl Into<String>, earlier: Vec<Plan>) -> Self {
        Self {
            prefix: prefix.into(),
            plans: Mutex::new(earlier.into_iter().map(LivePlan::of).collect()),
        }
    }

    /// For when another process may have added to them. None may be running.
    pub fn replace(&self, plans: Vec<Plan>) {
        *locked(&self.plans) = plans.into_iter().map(LivePlan::of).collect();
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Plan> {
        locked(&self.plans).iter().map(|live| live.snapshot()).collect()
    }

    pub fn get(&self, id: &str) -> Result<Plan, ToolError> {
        Ok(self.live(id)?.snapshot())
    }

    pub fn edit(&self, edit: Edit) -> Result<Plan, ToolError> {
        let live = self.live(&edit.plan_id)?;
        live.change(|plan| edit.apply(plan))?;
        live.edited.notify_one();
        Ok(live.snapshot())
    }

    pub(super) fn open(&self, task: String, steps: Vec<Step>) -> Arc<LivePlan> {
        let mut plans = locked(&self.plans);
        let plan = Plan {
            plan_id: format!("{}-{}", self.prefix, plans.len() + 1),
            task,
            status: PlanStatus::Running,
            progress: 0.0,
            steps,
            final_result: None,
            created_at: Timestamp::now(),
        };
        let live = LivePlan::of(plan);
        plans.push(live.clone());
        live
    }

    fn live(&self, id: &str) -> Result<Arc<LivePlan>, ToolError> {
        let found =
            locked(&self.plans).iter().find(|live| locked(&live.plan).plan_id == id).cloned();
        found.ok_or_else(|| ToolError(format!("there is no plan {id:?}")))
    }
}

impl LivePlan {
    fn of(plan: Plan) -> Arc<Self> {
        Arc::new(Self { plan: plan.into(), edited: Notify::new() })
    }

    pub(super) fn snapshot(&self) -> Plan {
        locked(&self.plan).clone()
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Plan) -> T) -> T {
        let mut plan = locked(&self.plan);
        let result = change(&mut plan);
        plan.settle();
        result
    }
}
