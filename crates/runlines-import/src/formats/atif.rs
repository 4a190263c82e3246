//! Harbor's Agent Trajectory Interchange Format.

use runlines_core::{Completeness, Message};
use serde_json::{Value, json};

use crate::json::{items, some_text};
use crate::messages::{Step, message, tool_result};
use crate::{Conversation, usage};

const SUBAGENT: &str = "a subagent's steps are in a trajectory of their own; import that too, and \
    check it by itself";

pub(crate) fn is_trajectory(record: &Value) -> bool {
    record["schema_version"].as_str().is_some_and(|version| version.starts_with("ATIF"))
}

pub(crate) fn read(record: &Value) -> Result<Conversation, String> {
    let mut steps = Vec::new();
    for written in record["steps"].as_array().ok_or("it has no steps")? {
        let mut fields = written.as_object().cloned().ok_or("one of its steps is no object")?;
        // `extra` repeats the step in the agent's own format.
        let (extra, observation) = (fields.remove("extra"), fields.remove("observation"));
        fields.insert("role".into(), written["source"].clone());
        let fields = Value::Object(fields);
        let mut step = message(&fields).unwrap_or_else(|| Step::unknown(&fields));
        step.note_ending(&json!({"extra": extra}));
        if step.call.model.is_empty() {
            step.call.model = some_text(&record["agent"]["model_name"]).unwrap_or_default();
        }
        // What the system observes, such as a reset of the environment, answers no call.
        let observation = observation.filter(|_| step.is_agents()).unwrap_or_default();
        let results = items(&observation["results"]);
        if results.iter().any(|result| !items(&result["subagent_trajectory_ref"]).is_empty()) {
            step.coverage.tool_calls.and(&Completeness::partial(SUBAGENT));
            step.coverage.usage.and(&Completeness::partial(SUBAGENT));
        }
        steps.push(step);
        steps.extend(results.iter().map(|result| Message::tool(tool_result(result)).into()));
    }
    let mut conversation = super::conversation(steps, true)?;
    let totals = &record["final_metrics"];
    conversation.count_totals(&usage::of_usage(&json!({
        "prompt_tokens": totals["total_prompt_tokens"],
        "completion_tokens": totals["total_completion_tokens"],
        "cost_usd": totals["total_cost_usd"],
    })));
    Ok(conversation)
}
