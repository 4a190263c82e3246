//! The sessions and the eval cases of Google's Agent Development Kit, in either letter case.

use serde_json::{Value, json};

use crate::json::{first, items};

pub(super) fn is_session(record: &Value) -> bool {
    record["events"].is_array() && !first(record, &["app_name", "appName"]).is_null()
}

pub(super) fn is_eval_case(record: &Value) -> bool {
    !first(record, &["eval_id", "evalId"]).is_null()
}

pub(super) fn session_as_log(session: &Value) -> Value {
    json!({"messages": Vec::from_iter(events(&session["events"])), "tools": []})
}

pub(super) fn eval_case_as_log(case: &Value) -> Value {
    let invocations = items(&case["conversation"]);
    let steps = |invocation| first(invocation, &["intermediate_data", "intermediateData"]);
    let mut messages = Vec::new();
    for invocation in invocations {
        let said = |role, keys| json!({"role": role, "parts": first(invocation, keys)["parts"]});
        let steps = steps(invocation);
        let parts = |keys, kind: &'static str| {
            Vec::from_iter(items(first(steps, keys)).iter().map(|one| json!({kind: one})))
        };
        let remarks = items(first(steps, &["intermediate_responses", "intermediateResponses"]));
        let mut calls = Vec::from_iter(remarks.iter().map(|remark| remark[1].clone()));
        calls.extend(parts(&["tool_uses", "toolUses"], "function_call"));
        let results = parts(&["tool_responses", "toolResponses"], "function_response");
        messages.push(said("user", &["user_content", "userContent"]));
        messages.extend(events(first(steps, &["invocation_events", "invocationEvents"])));
        messages.extend((!calls.is_empty()).then(|| json!({"role": "model", "parts": calls})));
        messages.extend((!results.is_empty()).then(|| json!({"role": "user", "parts": results})));
        messages.push(said("model", &["final_response", "finalResponse"]));
    }
    let records_tools = invocations.iter().any(|invocation| !steps(invocation).is_null());
    let scenario = first(case, &["conversation_scenario", "conversationScenario"]);
    json!({
        "messages": messages,
        "tools": records_tools.then_some([(); 0]),
        "case": first(case, &["eval_id", "evalId"]),
        "info": {"task": {"instruction": first(scenario, &["conversation_plan", "conversationPlan"])}},
    })
}

/// The pieces of a streamed reply are left out, unless the whole of it never came.
fn events(events: &Value) -> impl Iterator<Item = Value> {
    let events = items(events);
    let is_piece = |event: &Value| event["partial"] == true;
    events.chunk_by(move |one, next| is_piece(one) && next["author"] == one["author"]).filter_map(
        move |pieces| {
            let event = pieces.last()?;
            let content = &event["content"];
            let error = first(event, &["error_message", "errorMessage", "error_code", "errorCode"]);
            let role = match &content["role"] {
                Value::Null if event["author"] == "user" => "user".into(),
                Value::Null => "model".into(),
                role => role.clone(),
            };
            let (parts, stop) = match is_piece(event) {
                true => (
                    pieces.iter().map(|it| it["content"]["parts"].clone()).collect(),
                    &json!("incomplete"),
                ),
                false => {
                    (content["parts"].clone(), first(event, &["finish_reason", "finishReason"]))
                }
            };
            // An event with neither only changes the session's state.
            (!content.is_null() || !error.is_null()).then(|| json!({
            "role": role,
            "parts": parts,
            "error": error,
            "finish_reason": stop,
            "usage": first(event, &["usage_metadata", "usageMetadata"]),
            "grounding_metadata": first(event, &["grounding_metadata", "groundingMetadata"]),
        }))
        },
    )
}
