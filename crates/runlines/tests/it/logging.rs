use runlines_testkit::Answer;

use crate::support::Project;

const SUITE: &str = "target: {model: m, base_url: '${URL}', api_key_env: SHOP_API_KEY}\n\
                     queries: [{query: Hi, correctness: {exact_match: good}}]\n";
const KEY: &str = "sk-planted-0123456789abcdef";

#[test]
fn the_log_says_why_a_call_was_retried_and_contains_no_secret() {
    let (project, _model) = Project::served(SUITE, |seen| match seen.index % 2 {
        0 => Answer::error(503, format!("overloaded for {KEY}")),
        _ => Answer::text("good"),
    });
    let project = project.with_env("SHOP_API_KEY", KEY);
    assert!(!project.run("run").exits(0).stderr.contains("INFO"));

    let ran = project.with_env("RUNLINES_LOG", "debug").run("run --format json").exits(0);
    let is_of_retry = |line: &str| line.contains("INFO") && line.contains("overloaded for");
    assert!(ran.stderr.lines().any(is_of_retry), "{}", ran.stderr);
    assert!(!ran.stderr.contains(KEY));
    assert_eq!(ran.json()["exit_code"], 0, "stdout has only the data");
}

#[test]
fn an_unknown_level_is_refused() {
    Project::new().with_env("RUNLINES_LOG", "loud").run("status").exits(2).tells("info or debug");
}
