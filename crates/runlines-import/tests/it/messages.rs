use runlines_core::{Message, Part};
use runlines_import::read;
use serde_json::{Value, json};

use crate::{calls, lines, only};

fn say(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn call(name: &str, arguments: &str) -> Value {
    let call = json!({"id": "same", "function": {"name": name, "arguments": arguments}});
    json!({"role": "assistant", "content": null, "tool_calls": [call]})
}

fn result(text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": "same", "content": text})
}

#[test]
fn results_follow_their_calls_though_ids_repeat_and_no_reply_comes() {
    let traj = [
        say("system", "Be brief."),
        say("user", "Where is 7?"),
        call("lost", "{broken"),
        result("bad JSON"),
        call("find", r#"{"id":7}"#),
        result("late"),
        say("assistant", "It is late."),
        say("user", "Get me a person."),
        call("transfer_to_staff", ""),
        result("done"),
    ];
    let info = json!({"task": {"instruction": "Find order 7."}});
    let found = only(&json!([{"task_id": 3, "reward": 1.0, "info": info, "traj": traj}]));
    assert_eq!(lines(&found), ["Where is 7? > It is late.", "Get me a person. > "]);
    let [first, last] = [0, 1].map(|turn| &found.exchanges[turn].trace);
    assert_eq!(calls(first), [r#"lost "{broken" "bad JSON""#, r#"find {"id":7} "late""#]);
    assert_eq!(calls(last), [r#"transfer_to_staff {} "done""#]);
    assert_eq!(last.spans.last().unwrap().to_agent.as_deref(), Some("staff"));
    assert_eq!((first.total_llm_calls, first.total_tokens), (Some(3), None));
    assert_eq!((found.case.as_deref(), found.verdict), (Some("3"), Some(true)));
    assert_eq!(found.goal.as_deref(), Some("Find order 7."));
    assert_eq!(found.system_prompt.as_deref(), Some("Be brief."));
}

#[test]
fn a_reward_is_understood_or_refused() {
    let log = |reward| json!({"reward": reward, "messages": [say("user", "a"), say("ai", "b")]});
    let rewards = [json!("1.0"), json!(true), json!(0.5), json!(null)];
    let verdicts = rewards.map(|reward| only(&log(reward)).verdict);
    assert_eq!(verdicts, [Some(true), Some(true), Some(false), None]);
    let error = read(log(json!("n/a")).to_string()).unwrap_err();
    assert!(error.to_string().ends_with(r#"its reward "n/a" is no number"#), "{error}");
}

#[test]
fn a_crashed_trial_has_no_verdict() {
    let found = only(&json!({"task_id": 1, "reward": 0.0, "info": {"error": "boom"}, "traj": []}));
    assert_eq!((found.verdict, found.error.as_deref()), (None, Some("boom")));
}

#[test]
fn a_plain_log_shows_nothing_about_tools() {
    let said = [("assistant", "Hello"), ("user", "a"), ("User", "b"), ("ai", "c"), ("user", "bye")];
    let found = only(&said.iter().map(|(role, text)| say(role, text)).collect());
    assert_eq!(lines(&found), ["a\nb > c"]);
    assert_eq!(found.greeting.as_deref(), Some("Hello"));
    assert_eq!(found.unanswered, Some(Message::user("bye")));
    let trace = &found.exchanges[0].trace;
    assert_eq!((trace.tools_observed(), trace.total_llm_calls), (false, None));
    assert!(trace.coverage.words.is_complete());
}

#[test]
fn content_blocks_keep_images_and_errors_and_hide_thinking() {
    let image = json!({"type": "image", "source": {"media_type": "image/png", "data": "AA=="}});
    let failure = json!([{"type": "text", "text": "blurred"}]);
    let found = only(&json!({"system": "Look closely.", "messages": [
        {"role": "user", "content": [{"type": "text", "text": "What is it?"}, image]},
        {"role": "assistant", "content": [
            {"type": "text", "text": "One moment."},
            {"type": "tool_use", "id": "t", "name": "zoom", "input": {"by": 2}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "t", "is_error": true, "content": failure},
        ]},
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "Guess."}, {"type": "text", "text": "A cat."},
        ]},
    ]}));
    assert_eq!(lines(&found), ["What is it? > A cat."]);
    assert!(matches!(found.exchanges[0].user.parts[1], Part::Image(_)));
    assert_eq!(calls(&found.exchanges[0].trace), [r#"zoom {"by":2} failed: blurred"#]);
    assert_eq!(found.system_prompt.as_deref(), Some("Look closely."));
}

#[test]
fn json_lines_read_the_same_however_they_were_saved() {
    let line = json!({"messages": [say("user", "né"), say("assistant", "oui")]});
    let clean = read(format!("{line}\n{line}")).unwrap();
    assert_eq!(clean.iter().map(lines).collect::<Vec<_>>(), [["né > oui"]; 2]);
    let windows = format!("\u{feff}{line}\r\n\r\n{line}\r\n");
    assert_eq!(read(&windows).unwrap(), clean);
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).unwrap(), clean);
    let message_a_line = format!("{}\n{}", line["messages"][0], line["messages"][1]);
    assert_eq!(read(message_a_line).unwrap(), clean[..1]);
}

#[test]
fn an_agentci_baseline_is_one_exchange() {
    let span =
        json!({"name": "desk", "output_data": "Soon.", "tool_calls": [{"tool_name": "eta"}]});
    let found = only(&json!({"query": "When?", "trace": {"spans": [span], "total_tokens": 9}}));
    assert_eq!(lines(&found), ["When? > Soon."]);
    let trace = &found.exchanges[0].trace;
    assert_eq!((trace.tool_names(), trace.total_tokens), (vec!["eta"], Some(9)));
}
