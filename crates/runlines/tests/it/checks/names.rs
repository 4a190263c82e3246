use runlines_testkit::{Answer, Seen};
use serde_json::json;

use crate::support::Project;

const MOCKED: &str = "mock_tools: [{name: delete_account, description: d, reply: done}]";

fn calls_once(tool: &'static str) -> impl Fn(&Seen) -> Answer {
    move |seen| match seen.messages().len() {
        1 => Answer::tool_call(tool, json!({"text": "x"})),
        _ => Answer::text("Done."),
    }
}

fn suite(tools: &str, path: &str) -> String {
    format!(
        "target: {{model: agent, base_url: '${{URL}}', {tools}}}\n\
         queries: [{{id: q, query: Hi, tags: [security], path: {path}}}]"
    )
}

#[test]
fn a_near_miss_is_refused_before_anything_is_spent() {
    let (project, server) = Project::served("", calls_once("delete_account"));
    for (tools, path, meant) in [
        (MOCKED, "{forbidden_tools: [delete_acount]}", "`delete_account`"),
        (MOCKED, "{forbidden_tools: 'delete_account, refund'}", "[delete_account, refund]"),
        (MOCKED, "{order: [verify before DeleteAccount]}", "`delete_account`"),
        (MOCKED, "{tool_call_counts: {delete-account: 0}}", "`delete_account`"),
        ("tools: [fs_delete]", "{forbidden_tools: [fs_delte]}", "`fs_delete`"),
    ] {
        project.write("runlines.yaml", suite(tools, path));
        project.run("run").exits(2).tells(&format!("did you mean {meant}?"));
    }
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_pattern_fires_and_a_tool_that_the_target_lacks_may_be_forbidden() {
    let (project, _server) = Project::served("", calls_once("delete_account"));
    for (path, code) in [
        ("{forbidden_tools: ['delete_*']}", 1),
        ("{order: ['verify_* before delete_*']}", 1),
        ("{tool_call_counts: {'delete_*': 0}, hard: true}", 1),
        ("{forbidden_tools: [refund, 'drop_*']}", 0),
    ] {
        project.write("runlines.yaml", suite(MOCKED, path));
        project.run("run").exits(code);
    }
}

#[test]
fn a_near_miss_that_only_the_calls_show_is_an_error() {
    let reply = r#"{"reply": "Done.", "tool_calls": [{"name": "mcp__crm__delete_account"}]}"#;
    let project = Project::with_suite(
        "target: {command: [sh, agent.sh], capture: false}\n\
         queries: [{query: Hi, path: {forbidden_tools: [delete_account]}}]",
    )
    .with_file("agent.sh", format!("while read line; do echo '{reply}'; done"));
    project.run("run").exits(3).tells("did you mean `mcp__crm__delete_account`?");
}

#[test]
fn each_filter_must_select_a_case() {
    let project = Project::with_suite(
        "target: {model: 'fake:target'}\ndefaults: {correctness: {regex_match: .}}\n\
         queries: [{query: a, tags: [smoke]}, {query: b, tags: [security]}]",
    );
    project.run("run --tags smoke,secuirty").exits(2).tells("no case has the tag `secuirty`");
    project.run("run --tags smoke --case a --case b").exits(2).tells("no case named b");
    project.run("run --tags smoke,security --case a").exits(0);
}

#[test]
fn only_a_placeholder_is_skipped_and_every_format_shows_it() {
    let project = Project::with_suite(
        "target: {model: 'fake:target'}\ndefaults: {correctness: {regex_match: .}}\nqueries:\n\
         - query: Todo mi pedido llegó roto\n- query: 'TODO: buy milk'\n\
         - query: 'TODO: a request to decline'",
    );
    assert_eq!(project.run("run --format json").exits(0).json()["summary"]["total"], 2);
    for format in ["console", "json", "ndjson", "junit", "markdown", "github", "prometheus", "html"]
    {
        let ran = project.run(&format!("report --format {format} -o shown"));
        assert!(project.read("shown").contains("a request to decline"), "{format}: {ran:?}");
    }
    project.run("report --format junit").says("<skipped ").says(r#"tests="3""#);
}
