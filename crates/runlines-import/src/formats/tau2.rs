//! The simulations in tau2-bench's results.

use serde_json::{Value, json};

use crate::json::{first, items, some_text, text};

/// Endings that say nothing of the agent, although tau2-bench scores them 0.
const CRASHES: &[&str] = &["infrastructure_error", "unexpected_error", "user_error"];
const BRIEF: &[&str] = &["reason_for_call", "known_info", "unknown_info", "task_instructions"];

pub(super) fn is_simulation(record: &Value) -> bool {
    record["messages"].is_array()
        && !first(record, &["reward_info", "termination_reason"]).is_null()
}

pub(super) fn as_log(record: &Value) -> Value {
    let messages = items(&record["messages"]).iter().flat_map(|message| {
        message["tool_messages"].as_array().map_or(std::slice::from_ref(message), Vec::as_slice)
    });
    // The simulated user has tools of its own, which are not the agent's.
    let is_users_tool = |message: &&Value| {
        message["requestor"] == "user"
            || (message["role"] == "user" && message["content"].is_null())
    };
    let crash = record["termination_reason"].as_str().filter(|reason| CRASHES.contains(reason));
    json!({
        "messages": Vec::from_iter(messages.filter(|message| !is_users_tool(message))),
        "tools": [],
        "case": record["task_id"],
        "trial": record["trial"],
        "reward": record["reward_info"]["reward"],
        "cost": record["agent_cost"],
        "error": crash.map(|reason| format!("the simulation ended with {reason}")),
    })
}

/// Each task's id, with the instructions to its simulated user.
pub(crate) fn goals(results: &Value) -> impl Iterator<Item = (String, String)> {
    items(&results["tasks"]).iter().filter_map(|task| {
        let brief = &task["user_scenario"]["instructions"];
        let lines: Vec<_> = BRIEF.iter().filter_map(|key| some_text(&brief[key])).collect();
        let goal = brief.as_str().map_or_else(|| lines.join("\n"), str::to_owned);
        (!goal.is_empty()).then(|| (text(&task["id"]), goal))
    })
}
