use serde::Serialize;

use super::Report;
use crate::workflow::{Plan, Step};

/// News of subagents and plans.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delegated {
    SubagentStart {
        id: String,
        name: String,
        task: String,
    },
    SubagentComplete {
        id: String,
        duration_seconds: f64,
        #[serde(flatten)]
        report: Report,
    },
    PlanCreated {
        plan: Plan,
    },
    /// The plan was edited.
    PlanUpdated {
        plan: Plan,
    },
    PlanStepStart {
        plan_id: String,
        step: Step,
    },
    PlanStepRetry {
        plan_id: String,
        step: Step,
    },
    /// The step is completed or has failed.
    PlanStepComplete {
        plan_id: String,
        step: Step,
    },
    PlanCompleted {
        plan: Plan,
    },
}
