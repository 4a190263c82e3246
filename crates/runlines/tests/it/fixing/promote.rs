use runlines_testkit::Answer;
use serde_json::json;

use crate::support::Project;

/// Each is broken by the message "Go.", and named as its check is.
const RULES: [(&str, &str); 12] = [
    ("order", "path: {order: [ask before erase], forbidden_tools: [other]}"),
    (
        "tool_args",
        "path: {tool_args: [{tool: erase, call: every, args: {n: 2, s: {regex: '^a'}}}]}",
    ),
    ("expected_tools", "path: {expected_tools: [], hard: true}"),
    (
        "min_tool_precision",
        "path: {expected_tools: [ask], min_tool_recall: 0, min_tool_precision: 1}",
    ),
    ("max_llm_calls", "cost: {max_llm_calls: 1}"),
    ("regex_match", "correctness: {regex_match: '^\\d+$', not_in_answer: [x]}"),
    ("json_schema", "correctness: {json_schema: {type: object, required: []}}"),
    ("answer_rules", "correctness: {answer_rules: [{not_contains: [Erased]}]}"),
    (
        "not_in_answer",
        "per_turn: {correctness: {not_in_answer: ['{{ word }}']}}, vars: {word: Erased}",
    ),
    ("llm_judge", "correctness: {llm_judge: [Is kind., {rule: Is careful., threshold: 0.8}]}"),
    (
        "span_assertions",
        "span_assertions: [{selector: {kind: TOOL, name: erase}, asserts: [{type: equals, field: name, value: x}]}]",
    ),
    ("satisfaction", "satisfaction: required, persona: Is picky."),
];

#[test]
fn every_kind_of_rule_survives_the_way_into_the_suite() {
    let cases = RULES.map(|(name, rule)| format!("  - {{name: {name}, turns: [Go.], {rule}}}\n"));
    let suite = format!(
        "target: {{model: agent, base_url: '${{URL}}', mock_tools: [{{name: erase, reply: ok}}]}}
grader: {{model: grader, base_url: '${{URL}}'}}
tester: {{model: tester, base_url: '${{URL}}'}}
run: {{fail_on_warn: true}}
scenarios:\n{}",
        cases.concat()
    );
    let (project, _server) = Project::served(&suite, |seen| match seen.model.as_str() {
        "agent" if seen.tool_results().is_empty() => Answer::tool_call("erase", json!({"n": 1})),
        "agent" => Answer::text("Erased."),
        "tester" => {
            Answer::json(json!({"r1": {"evaluation": "wrong"}, "overall": {"evaluation": "wrong"}}))
        }
        _ => Answer::json(json!({"score": if seen.system().contains("careful") { 3 } else { 5 }})),
    });
    project.run("run").exits(1);
    for (name, _) in RULES {
        project
            .run(&format!("shrink latest {name} -n 1 --keep 1"))
            .exits(0)
            .says(&format!("FAIL   {name}:"));
        let promoted = project.run(&format!("promote latest {name}")).exits(0);
        assert!(!promoted.stderr.contains("warning"), "{promoted:?}");
        project.run(&format!("promote latest {name}")).exits(0).tells("already has it");
    }
    project.write("runlines.yaml", project.read("runlines.yaml").replace("fail_on_warn: true", ""));
    let report = project.run("run --format json").exits(1).json();
    for ((name, _), result) in
        RULES.iter().zip(&report["results"].as_array().unwrap()[RULES.len()..])
    {
        let checks = result["trials"][0]["checks"].as_array().unwrap();
        let failed: Vec<_> =
            checks.iter().filter(|c| c["status"] == "fail").map(|c| &c["check"]).collect();
        assert_eq!(json!([result["case"], failed]), json!([format!("{name}-shrunk"), [name]]));
    }
}

#[test]
fn a_row_of_a_table_is_promoted_for_a_function_that_takes_one_message() {
    let suite = "target: {runner: 'agent:answer'}\nqueries: rows.csv\ndefaults: {correctness: {expected_in_answer: [You]}}\n";
    let project = Project::with_suite(suite)
        .with_file("rows.csv", "id,query,not_in_answer\nq,Hi. Say oops. Bye.,oops\n")
        .with_file("agent.py", "def answer(message): return 'You said ' + message");
    project.run("run").exits(1);
    project.run("shrink").exits(0).says("user   Say oops.\n");
    project.run("promote").exits(0).says("default_checks: false");
    project.run("run --case q-shrunk").exits(1).tells("not_in_answer");
    project.write("agent.py", "def answer(message): return 'No.'");
    project.run("run --case q-shrunk").exits(0);
}
