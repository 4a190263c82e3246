//! Harbor's Agent Trajectory Interchange Format.

use runlines_core::trace::LlmCall;
use runlines_core::{Message, Role};
use serde_json::Value;

use crate::Conversation;
use crate::json::{count, items, some_text};
use crate::messages::{parts, tool_call, tool_result};

pub(crate) fn is_trajectory(record: &Value) -> bool {
    record["schema_version"].as_str().is_some_and(|version| version.starts_with("ATIF"))
}

pub(crate) fn read(record: &Value) -> Result<Conversation, String> {
    let mut steps = Vec::new();
    for (number, step) in (1..).zip(record["steps"].as_array().ok_or("it has no steps")?) {
        let role = match step["source"].as_str() {
            Some("system") => Role::System,
            Some("user") => Role::User,
            Some("agent") => Role::Assistant,
            _ => return Err(format!("step {number} is not from system, user or agent")),
        };
        let mut parts = parts(&step["message"]);
        parts.extend(items(&step["tool_calls"]).iter().map(tool_call));
        steps.push((Message::new(role, parts), model_call(step, &record["agent"])));
        let results = items(&step["observation"]["results"]).iter();
        steps
            .extend(results.map(|result| (Message::tool(tool_result(result)), LlmCall::default())));
    }
    let mut conversation = Conversation::of_steps(steps, true);
    // A total says nothing of how several turns shared it.
    if let [only] = conversation.exchanges.as_mut_slice() {
        let total = record["final_metrics"]["total_cost_usd"].as_f64();
        only.trace.total_cost_usd = total.or(only.trace.total_cost_usd);
    }
    Ok(conversation)
}

fn model_call(step: &Value, agent: &Value) -> LlmCall {
    let model = [step, agent].into_iter().find_map(|holder| some_text(&holder["model_name"]));
    LlmCall {
        model: model.unwrap_or_default(),
        tokens_in: count(&step["metrics"]["prompt_tokens"]),
        tokens_out: count(&step["metrics"]["completion_tokens"]),
        cost_usd: step["metrics"]["cost_usd"].as_f64(),
        duration_ms: None,
    }
}
