use std::sync::LazyLock;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::run::Run;
use super::{Plan, PlanStatus, Plans, planner};
use crate::turn::Parent;
use crate::{Caller, Fatal, Tool, ToolError, ToolProvider, prompts, read_arguments};

static TOOLS: LazyLock<[Tool; 3]> = LazyLock::new(|| {
    [
        prompts::tool(include_str!("../../prompts/workflow_execute.json"), false),
        prompts::tool(include_str!("../../prompts/get_plan_status.json"), true),
        prompts::tool(include_str!("../../prompts/update_plan.json"), false),
    ]
});

#[derive(Deserialize)]
struct Execute {
    task: String,
    model: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    plan_id: String,
}

#[async_trait]
impl ToolProvider for Plans {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        Ok(TOOLS.to_vec())
    }

    async fn call(
        &self,
        name: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        match name {
            "get_plan_status" => {
                Ok(told(&self.get(&read_arguments::<Status>(arguments)?.plan_id)?))
            }
            "update_plan" => Ok(told(&self.edit(read_arguments(arguments)?)?)),
            _ => {
                let parent = caller.parent()?;
                let plan = self.execute(read_arguments(arguments)?, parent).await;
                match plan.map_err(|error| parent.fail(error))? {
                    plan if plan.status == PlanStatus::Completed => Ok(told(&plan)),
                    plan => Err(ToolError(told(&plan))),
                }
            }
        }
    }
}

impl Plans {
    async fn execute(
        &self,
        Execute { task, model }: Execute,
        parent: &Parent<'_>,
    ) -> Result<Plan, Fatal> {
        let steps = planner::plan(parent, &task, model.as_deref()).await?;
        let live = self.open(task, steps);
        Run { live: &live, parent, model }.finish().await
    }
}

/// The plan as a model reads it: without times, so that a turn played again makes the same requests.
fn told(plan: &Plan) -> String {
    let steps = plan.steps.iter().map(|step| {
        json!({
            "id": step.id, "title": step.title, "depends_on": step.depends_on,
            "status": step.status, "result": step.result, "error": step.error,
        })
    });
    let steps: Value = steps.collect();
    json!({"plan_id": plan.plan_id, "task": plan.task, "status": plan.status, "steps": steps})
        .to_string()
}
