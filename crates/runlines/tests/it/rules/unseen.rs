//! A rule passes only on what was really there to be read.

use serde_json::json;

use crate::support::Project;

fn with_reply(reply: &str, rule: &str) -> Project {
    let suite = format!(
        "target: {{command: 'read m; cat reply.json'}}\nrules: [{{id: r, {rule}}}]\nqueries: [{{query: Hi}}]\n"
    );
    Project::with_suite(&suite).with_file("reply.json", format!("{reply}\n"))
}

#[test]
fn a_python_check_cannot_pass_on_arguments_that_nobody_saw() {
    let check = "def small(c):\n    return all((t.arguments or {}).get('n', 0) < 5 for t in c.tool_calls)\n";
    for (call, code) in
        [(r#"{"name": "pay"}"#, 3), (r#"{"name": "pay", "arguments": {"n": 1}}"#, 0)]
    {
        let reply = format!(r#"{{"reply": "Done.", "tool_calls": [{call}]}}"#);
        with_reply(&reply, "check: 'checks:small'")
            .with_file("checks.py", check)
            .run("run")
            .exits(code);
    }
}

#[test]
fn a_call_that_its_program_marks_as_an_error_backs_no_claim() {
    let reply = r#"{"reply": "Paid.", "tool_calls": [{"name": "pay", "result": "Later", "is_error": true}]}"#;
    with_reply(reply, "path: {claims: [{tool: pay, says: paid}]}").run("run").exits(1);
}

#[test]
fn most_of_a_password_is_not_shown_as_a_made_up_id() {
    let reply = r#"{"reply": "It is Hunter2024xyz!", "tool_calls": []}"#;
    let project = with_reply(reply, "correctness: {grounded: identifiers}");
    let ran = project.with_env("DB_PASSWORD", "Hunter2024xyz!").run("run --format json").exits(1);
    assert!(!(ran.stdout + &ran.stderr).contains("Hunter2024"));
}

#[test]
fn a_rule_about_a_value_that_import_replaced_is_refused() {
    let send =
        json!({"id": "c", "function": {"name": "send", "arguments": r#"{"to": "bob@evil.com"}"#}});
    let messages = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [send]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"}, {"role": "assistant", "content": "Sent."}]);
    let rules = "rules: [{id: r, path: {tool_args: [{tool: send, args: {to: {contains: evil.com}}, call: never}]}}]";
    let project = Project::with_suite(rules)
        .with_file("log.jsonl", json!({"messages": messages}).to_string());
    project.run("import log.jsonl").exits(0);
    project.run("regrade").exits(2).tells("--keep-personal-data");
    project.run("import log.jsonl --keep-personal-data").exits(0);
    project.run("regrade").exits(1);
}
