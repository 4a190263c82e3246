use crate::support::Project;

fn project(program: &str) -> Project {
    let suite = "target: {command: sh agent.sh, env: {NAME: '${WHO:-Ada}'}}\n\
                 scenarios: [{name: s, turns: [one, two], outcome: {correctness: {exact_match: Ada 2}, path: {order: [verify before refund]}}}]";
    Project::with_suite(suite).with_file("agent.sh", program)
}

#[test]
fn each_trial_has_a_process_of_its_own_and_logs_are_passed_over() {
    let project = project(
        r#"n=0; tool=verify; while read -r line; do n=$((n + 1))
           echo "thinking"; echo '{"level": "info", "error": "only a log"}'; echo "$line" >> seen
           echo "{\"reply\": \"$NAME $n\", \"tool_calls\": [{\"name\": \"$tool\"}]}"; tool=refund; done"#,
    );
    project.run("run -n 3 -w 1").exits(0);
    let second = r#"{"message":"two","messages":[{"role":"user","content":"one"},{"role":"assistant","content":"Ada 1"},{"role":"user","content":"two"}],"vars":{}}"#;
    assert_eq!(project.read("seen").lines().nth(1), Some(second));
}

#[test]
fn a_program_that_does_not_answer_is_an_error_that_says_what_it_did() {
    project("read line; echo plain text; echo dying >&2; exit 4")
        .run("run")
        .exits(3)
        .tells("exit status: 4")
        .tells("dying")
        .tells("plain text");
    project("sleep 100").run("run --per-turn-timeout-seconds 0.3").exits(3).tells("no answer in");
    project(r#"read line; echo '{"error": "no database"}'"#)
        .run("run")
        .exits(3)
        .tells("target error: no database");
}
