//! Formats that list their messages in a way of their own.

use runlines_import::read;
use serde_json::{Value, json};

use crate::{calls, lines, only};

#[test]
fn tau2_results_keep_rewards_and_goals_and_leave_out_the_users_tools() {
    let call = |name, by| json!([{"id": name, "name": name, "arguments": {}, "requestor": by}]);
    let messages = json!([
        {"role": "assistant", "content": "Hi!", "cost": 0.0},
        {"role": "user", "content": "No signal.", "cost": 9.0},
        {"role": "assistant", "content": null, "tool_calls": call("line", "assistant"), "cost": 0.25},
        {"role": "tool", "id": "line", "content": "ok", "requestor": "assistant", "error": false},
        {"role": "assistant", "content": "Restart it.", "cost": 0.25},
        {"role": "user", "content": null, "tool_calls": call("restart", "user")},
        {"role": "tool", "id": "restart", "content": "done", "requestor": "user"},
        {"role": "user", "content": "###STOP###"},
    ]);
    let run = |ending, reward| json!({"task_id": "4", "trial": 0, "termination_reason": ending, "reward_info": {"reward": reward}, "messages": messages});
    let task =
        json!({"id": "4", "user_scenario": {"instructions": {"reason_for_call": "Fix it."}}});
    let runs = [run("user_stop", 1), run("max_steps", 0), run("infrastructure_error", 0)];
    let found = read(json!({"tasks": [task], "simulations": runs}).to_string()).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.verdict)), [Some(true), Some(false), None]);
    assert_eq!(lines(&found[0]), ["No signal. > Restart it."]);
    assert_eq!((found[0].case.as_deref(), found[0].goal.as_deref()), (Some("4"), Some("Fix it.")));
    let trace = &found[0].exchanges[0].trace;
    assert_eq!((calls(trace), trace.total_cost_usd), (vec![r#"line {} "ok""#.into()], Some(0.5)));
}

#[test]
fn sharegpt_has_calls_as_turns_or_in_tags() {
    let call = r#"{"name": "close", "arguments": {"id": 12}}"#;
    let tagged = format!("<tool_call>\n{call}\n</tool_call>");
    let talk = |call: (&str, &str)| {
        let turns = [("human", "Close it."), call, ("observation", "closed"), ("gpt", "Done.")];
        only(
            &json!({"conversations": turns.map(|(from, value)| json!({"from": from, "value": value}))}),
        )
    };
    for found in [talk(("function_call", call)), talk(("gpt", &tagged))] {
        assert_eq!(lines(&found), ["Close it. > Done."]);
        assert_eq!(calls(&found.exchanges[0].trace), [r#"close {"id":12} "closed""#]);
    }
    assert!(!talk(("function_call", "close(12)")).exchanges[0].trace.tools_observed());
}

#[test]
fn an_inspect_log_gives_its_scores_and_the_calls_in_its_events() {
    let sample = |epoch, score: Value| {
        json!({
            "id": 7, "epoch": epoch, "target": "4",
            "messages": [
                {"role": "user", "content": "attachment://a"},
                {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "add", "arguments": {"x": 2}}]},
                {"role": "tool", "tool_call_id": "c", "function": "add", "content": "4"},
                {"role": "assistant", "content": [{"type": "reasoning", "reasoning": "So."}, {"type": "text", "text": "4"}]},
            ],
            "output": {"choices": [{"stop_reason": if epoch == 2 { "max_tokens" } else { "stop" }}]},
            "scores": {"match": {"value": score}},
            "events": [{"event": "tool", "function": "add"}, {"event": "tool", "function": "bash", "arguments": {}}],
            "model_usage": {"m": {"input_tokens": 5, "output_tokens": 2, "total_tokens": 17}},
            "attachments": {"a": "2+2?"},
        })
    };
    let samples = [sample(1, json!("C")), sample(2, json!(0.5)), sample(3, json!({"a": 1}))];
    let log = json!({"version": 2, "eval": {"task": "sums"}, "samples": samples, "reductions": []});
    let found = read(log.to_string()).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.verdict)), [Some(true), Some(false), None]);
    assert_eq!(lines(&found[0]), ["2+2? > 4"]);
    let trace = &found[0].exchanges[0].trace;
    assert_eq!((trace.tool_names(), trace.total_tokens), (vec!["add", "bash"], Some(17)));
    assert!(trace.target_error.is_none() && found[1].exchanges[0].trace.target_error.is_some());
    assert!(read(b"PK\x03\x04").unwrap_err().to_string().contains("inspect log dump"));
}

#[test]
fn adk_sessions_and_eval_sets_give_the_same_turn() {
    let said = |role, text| json!({"role": role, "parts": [{"text": text}]});
    let (call, result) =
        (json!({"name": "roll", "args": {}}), json!({"name": "roll", "response": 6}));
    let steps = [
        json!({"author": "dice", "content": {"role": "model", "parts": [{"functionCall": call, "text": null}]}}),
        json!({"author": "dice", "content": {"role": "user", "parts": [{"functionResponse": result}]}}),
    ];
    let mut events = vec![
        json!({"author": "user", "content": said("user", "Roll.")}),
        steps[0].clone(),
        steps[1].clone(),
        json!({"author": "dice", "actions": {"stateDelta": {"a": "b"}}}),
        json!({"author": "dice", "partial": true, "content": said("model", "Si")}),
        json!({"author": "dice", "content": said("model", "Six.")}),
    ];
    let case = |steps| {
        json!({"eval_set_id": "s", "eval_cases": [{"eval_id": "e", "conversation": [
            {"user_content": said("user", "Roll."), "final_response": said("model", "Six."), "intermediate_data": steps},
        ]}]})
    };
    for export in [
        json!({"appName": "dice", "events": events}),
        case(json!({"tool_uses": [call], "tool_responses": [result]})),
        case(json!({"invocation_events": steps})),
    ] {
        let found = only(&export);
        assert_eq!(lines(&found), ["Roll. > Six."]);
        let trace = &found.exchanges[0].trace;
        assert_eq!((calls(trace), &trace.target_error), (vec![r#"roll {} "6""#.into()], &None));
    }
    events.pop();
    let cut_off = only(&json!({"appName": "dice", "events": events}));
    assert!(cut_off.exchanges[0].trace.target_error.is_some());
}

#[test]
fn claude_agent_sdk_messages_count_a_subagents_calls_and_not_its_words() {
    let said = |role, id, block: Value, parent: Value| json!({"type": role, "session_id": "s", "parent_tool_use_id": parent, "message": {"role": role, "id": id, "content": [block]}});
    let text = |text| json!({"type": "text", "text": text});
    let call = |name| json!({"type": "tool_use", "id": name, "name": name, "input": {}});
    let file = |ending: &str| {
        let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 90, "output_tokens": 9});
        let entries = [
            json!({"type": "system", "subtype": "init", "session_id": "s", "tools": ["Task"]}),
            said("user", "", text("Tidy up."), Value::Null),
            said("assistant", "1", text("On it."), Value::Null),
            said("assistant", "1", call("Task"), Value::Null),
            said("user", "", text("Delete the logs."), "Task".into()),
            said("assistant", "2", call("Bash"), "Task".into()),
            said("assistant", "3", text("Deleted."), "Task".into()),
            said("assistant", "4", text("All tidy."), Value::Null),
            json!({"type": "result", "subtype": ending, "result": "All tidy.", "total_cost_usd": 0.5, "usage": usage}),
        ];
        read(entries.map(|entry| entry.to_string()).join("\n")).unwrap().remove(0)
    };
    let found = file("success");
    assert_eq!((lines(&found), &found.error), (vec!["Tidy up. > All tidy.".into()], &None));
    let turn = &found.exchanges[0];
    assert_eq!(turn.reply.text(), "On it.\nAll tidy.");
    assert_eq!(turn.trace.tool_names(), ["Task", "Bash"]);
    assert_eq!((turn.trace.total_tokens, turn.trace.total_cost_usd), (Some(100), Some(0.5)));
    assert!(file("error_max_turns").error.is_some());
}
