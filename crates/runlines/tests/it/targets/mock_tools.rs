use runlines_testkit::{Answer, Seen};
use serde_json::json;

use crate::support::Project;

const SUITE: &str = "
target:
  model: agent
  base_url: ${URL}
  max_steps: 3
  mock_tools:
    - {name: order, description: Finds an order., replies: [{when: {id: 7}, reply: shipped}]}
queries:
  - query: Where is order 7?
    correctness: {exact_match: It is shipped}
    path: {tool_args: [{tool: order, args: {id: 7, note: {contains: late}}}]}
    cost: {max_llm_calls: 2, max_total_tokens: 30}
";

fn agent(seen: &Seen) -> Answer {
    match seen.tool_results().last() {
        None => Answer::tool_call("order", json!({"id": 7, "note": "it is so late", "other": 1})),
        Some(result) => Answer::text(format!("It is {result}")),
    }
}

#[test]
fn canned_replies_answer_tool_calls_and_a_resume_goes_on_inside_the_loop() {
    let (project, server) = Project::served(SUITE, agent);
    project.run("run --max-calls 1").exits(3);
    let report = project.run("resume --max-calls 9 --format json").exits(0).tells("PASS").json();
    assert_eq!(server.requests().len(), 2);
    let actual = &report["results"][0]["cost"]["details"]["actual"];
    assert_eq!(json!([actual["llm_calls"], actual["total_tokens"]]), json!([2, 30]));
}

#[test]
fn an_agent_that_never_stops_calling_tools_fails() {
    let (project, server) =
        Project::served(SUITE, |_| Answer::tool_call("order", json!("{broken")));
    project.run("run").exits(1).tells("max_steps");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn an_endpoint_without_tools_shows_only_the_calls_that_it_returns() {
    let suite = "target: {model: agent, base_url: '${URL}'}\nqueries: [{query: Hi, path: {forbidden_tools: [refund]}}]";
    let (project, _server) = Project::served(suite, |seen| match seen.index {
        0 => Answer::tool_call("refund", json!({})),
        _ => Answer::text("Done."),
    });
    project.run("run").exits(1);
    project.run("run").exits(3).tells("not observed");
}
