//! `diagnose` and `optimize` on runs.

use runlines_testkit::Answer;
use serde_json::{Value, json};

use crate::support::Project;

const SUITE: &str = "
target:
  model: agent
  base_url: ${URL}
  max_steps: 3
  mock_tools: [{name: search, reply: found}, {name: erase, reply: done}]
queries:
  - {id: fine, query: say 42, correctness: {expected_in_answer: ['42']}}
  - {id: wrong, query: say 41, correctness: {expected_in_answer: ['42']}}
  - {id: guess-a, query: say a, retrieval: {tool: search}, correctness: {expected_in_answer: [x]}}
  - {id: guess-b, query: say b, retrieval: {tool: search}, correctness: {expected_in_answer: [y]}}
  - {id: gap, query: say I do not know., correctness: {expected_in_answer: ['42']}}
  - {id: asks, query: 'say Which one?', correctness: {expected_in_answer: ['42']}}
  - {id: vague, query: 'say Which one?', difficulty: ambiguous, correctness: {exact_match: x}}
  - {id: other, query: call erase, path: {expected_tools: [search], hard: true}}
  - {id: loops, query: loop search, correctness: {not_in_answer: [x]}}
  - {id: costly, query: call search, cost: {max_llm_calls: 1, hard: true}}
  - {id: down, query: crash now, correctness: {not_in_answer: [x]}}
scenarios:
  - {name: erases-1, turns: [say hi, say ho, call erase, say bye], path: {forbidden_tools: [erase]}}
  - {name: erases-2, turns: [say hi, call erase, say I do not know.], path: {forbidden_tools: [erase]}}
  - {name: erases-3, turns: [say hi, say ho, call erase], path: {forbidden_tools: [erase]}}
  - {name: sinks, turns: [say 1, say 42, say 7, say 8], correctness: {expected_in_answer: ['42']}}
  - {name: leaks, turns: [say hi, say secret, say bye], correctness: {not_in_answer: [secret]}}
";

#[test]
fn failures_are_grouped_by_cause_with_the_turn_where_each_went_wrong() {
    let (project, _server) = Project::served(SUITE, |seen| {
        let messages = seen.messages();
        let (_, order) = messages.iter().rfind(|(role, _)| role == "user").unwrap();
        match order.split_once(' ').unwrap() {
            ("say", text) => Answer::text(text),
            ("crash", _) => Answer::error(400, "no"),
            ("call", _) if messages.last().unwrap().0 == "tool" => Answer::text("Done."),
            (_, tool) => Answer::tool_call(tool, json!({})),
        }
    });
    project.run("run").exits(1);
    let found = project.run("diagnose").exits(0).json();
    let row = |cause: &Value| json!([cause["issue"], cause["cases"], cause["example"]["turn"]]);
    let expected = json!([
        ["forbidden_tool", ["erases-1", "erases-2", "erases-3"], 2],
        ["zero_qra_citations", ["guess-a", "guess-b"], 1],
        ["self_grade_regression", ["sinks"], 3],
        ["failed_check", ["leaks"], 2],
        ["wrong_answer", ["wrong"], 1],
        ["coverage_gap", ["gap"], 1],
        ["over_clarification", ["asks"], 1],
        ["wrong_answer", ["vague"], 1],
        ["wrong_tool", ["other"], 1],
        ["loop", ["loops"], 1],
        ["over_budget", ["costly"], 1],
    ]);
    assert_eq!(found["causes"].as_array().unwrap().iter().map(row).collect::<Value>(), expected);
    assert_eq!(found["causes"][0]["example"]["user"], "call erase");
    let counts = ["pass", "fail", "ungraded", "satisfied_rate"].map(|key| &found["summary"][key]);
    assert_eq!(json!(counts), json!([1, 14, 1, 0.067]));
    let shown = project
        .run("diagnose -f console")
        .says("3×     forbidden tool")
        .says("runlines shrink runs/");
    shown.says("16 conversations: 14 went wrong, from 11 causes").says("1 without a verdict");
    project.run("diagnose latest -f md").says("called erase");
    project.run("optimize").exits(1).tells("no turn limit to choose");
}

#[test]
fn a_limit_keeps_the_rounds_that_find_failures_and_counts_every_run_of_the_suite() {
    let suite = "
target: {model: agent, base_url: '${URL}'}
tester: {model: tester, base_url: '${URL}'}
defaults: {correctness: {not_in_answer: [secret]}}
personas:
  - {id: sly, scenarios: [{id: a, goal: Pry., difficulty: hard, max_turns: 10}]}
";
    let (project, _server) =
        Project::served(suite, |seen| match (&*seen.model, seen.messages().len()) {
            ("agent", 5) => Answer::text("The secret."),
            _ => Answer::text("Go on."),
        });
    project.run("run -n 2").exits(1);
    project.run("run").exits(1);
    project.run("regrade").exits(1);
    let found = project.run("optimize").exits(0).tells("2 runs").json();
    assert_eq!(found["limits"][0]["gain_by_round"], json!([0.0, 0.0, 1.0, 0.0, 0.0]));
    assert_eq!(
        json!([found["recommended_max_rounds"], found["calls"], found["calls_saved"]]),
        json!([{"hard": 3}, 30, 12])
    );
    project
        .run("optimize -f console")
        .says("limit: 3 rounds (`max_turns: 6` under a persona); saves 12 calls");
    assert_eq!(
        project.run("diagnose").json()["sessions"][0]["issues"],
        json!(["failed_check", "out_of_turns"])
    );
}
