use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use runlines_agent::ToolError;
use runlines_agent::workflow::{PlanStatus, Plans, StepStatus};
use runlines_core::Message;
use serde_json::{Value, json};

use crate::stand_ins::{Played, Scripted, calling, has_results, play, results, task_of};

fn step(id: &str, description: &str, depends_on: &[&str]) -> Value {
    json!({"id": id, "description": description, "depends_on": depends_on, "max_retries": 1})
}

/// A step sleeps as many seconds as its description says, fails, fails once, or repeats its prompt.
async fn run(plans: &Arc<Plans>, steps: &[Value]) -> Played {
    let (plan, has_failed) = (Value::from(steps).to_string(), AtomicBool::new(false));
    let model = Scripted::new(move |request| {
        let task = task_of(request);
        Ok(match task.trim().lines().last().unwrap() {
            _ if has_results(request) => Message::assistant(results(request.messages)[0]),
            "go" => calling(&[("workflow_execute", json!({"task": "the task"}))]),
            "the task" => Message::assistant(&plan),
            "repeat" => Message::assistant(&task),
            "flaky" if has_failed.swap(true, Ordering::Relaxed) => Message::assistant("at last"),
            other => {
                let seconds: u64 = other.parse().map_err(|_| ToolError("broken".into()))?;
                calling(&[("read", json!({"seconds": seconds, "say": format!("slept {seconds}")}))])
            }
        })
    });
    play(&model, &[Arc::<Plans>::clone(plans)], &[]).await.unwrap()
}

fn statuses(plans: &Plans) -> Vec<StepStatus> {
    plans.get("p-1").unwrap().steps.iter().map(|step| step.status).collect()
}

fn edit(plans: &Plans, mut edit: Value) -> Result<(), String> {
    edit["plan_id"] = "p-1".into();
    plans.edit(serde_json::from_value(edit).unwrap()).map(drop).map_err(|error| error.0)
}

#[tokio::test(start_paused = true)]
async fn a_step_starts_when_its_own_dependencies_end_and_sees_their_results() {
    let plans = Arc::new(Plans::new("p", Vec::new()));
    let steps = [
        step("a", "50", &[]),
        step("b", "10", &[]),
        step("c", "40", &["b"]),
        step("d", "repeat", &["a", "c"]),
    ];
    assert_eq!(run(&plans, &steps).await.seconds, 50, "in waves it would take 90");
    let last = plans.get("p-1").unwrap().final_result.unwrap();
    assert!(
        last.contains("slept 50") && last.contains("slept 40") && !last.contains("slept 10"),
        "{last}"
    );
}

#[tokio::test]
async fn a_failed_step_is_retried_and_its_dependants_are_skipped() {
    use StepStatus::{Completed, Failed, Skipped};
    let plans = Arc::new(Plans::new("p", Vec::new()));
    let steps = [
        step("a", "fail", &[]),
        step("b", "0", &["a"]),
        step("c", "0", &["b"]),
        step("d", "flaky", &[]),
    ];
    let played = run(&plans, &steps).await;
    assert_eq!(statuses(&plans), [Failed, Skipped, Skipped, Completed]);
    assert_eq!(played.log.of_type("plan_step_retry").len(), 2);
    assert_eq!(played.log.of_type("plan_completed")[0]["plan"]["status"], "failed");
    assert!(played.messages[2].tool_results().all(|result| result.is_error));
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_read_and_edited_while_it_runs() {
    use StepStatus::{Completed, Pending, Running, Skipped};
    let plans = Arc::new(Plans::new("p", Vec::new()));
    let steps = [step("a", "50", &[]), step("b", "fail", &["a"]), step("c", "fail", &["b"])];
    let (played, ()) = tokio::join!(run(&plans, &steps), async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!(statuses(&plans), [Running, Pending, Pending]);
        let refusal = edit(&plans, json!({"action": "skip_step", "step_id": "a"}));
        assert_eq!(refusal.unwrap_err(), "a is no longer waiting to run");
        edit(&plans, json!({"action": "skip_step", "step_id": "b"})).unwrap();
        edit(&plans, json!({"action": "update_step", "step_id": "c", "new_description": "1"}))
            .unwrap();
        edit(&plans, json!({"action": "add_step", "new_description": "60"})).unwrap();
    });
    assert_eq!(
        (played.seconds, statuses(&plans)),
        (65, vec![Completed, Skipped, Completed, Completed])
    );
    assert!(edit(&plans, json!({"action": "cancel_plan"})).unwrap_err().contains("has ended"));
}

#[tokio::test(start_paused = true)]
async fn a_plan_ends_when_it_is_cancelled_or_its_turn_is_dropped() {
    let (plans, steps) = (Arc::new(Plans::new("p", Vec::new())), [step("a", "50", &[])]);
    let (played, ()) = tokio::join!(run(&plans, &steps), async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        edit(&plans, json!({"action": "cancel_plan"})).unwrap();
    });
    assert_eq!(played.seconds, 5);
    assert!(tokio::time::timeout(Duration::from_secs(5), run(&plans, &steps)).await.is_err());
    assert!(plans.all().iter().map(|plan| plan.status).eq([PlanStatus::Cancelled; 2]));
}
