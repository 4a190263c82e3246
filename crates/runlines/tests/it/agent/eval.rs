use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::stand_in::project;
use crate::support::Project;

const TASKS: &str = "tasks:\n  - {id: sum, category: math, prompt: '2+2?', checks: [{type: contains, value: '4'}]}\n";

/// The reports' JSON and Markdown, oldest first.
fn reports(project: &Project) -> Vec<(Value, String)> {
    let mut files: Vec<_> =
        project.path("eval_reports").read_dir().unwrap().map(|e| e.unwrap().path()).collect();
    files.sort();
    files.chunks(2).map(|pair| (project.read_json(&pair[0]), project.read(&pair[1]))).collect()
}

/// The models `3` and `4` answer with their names, and the judge `jN` gives the score N.
fn server() -> Server {
    Server::start(|request| match request.model.strip_prefix('j') {
        Some(score) => {
            Answer::json(json!({"rationale": "so I find", "score": score.parse::<u8>().unwrap()}))
        }
        None => Answer::text(&request.model),
    })
}

#[test]
fn a_bare_eval_runs_the_shipped_suite_which_the_dummy_fails() {
    let project = Project::new();
    project.run("eval").exits(1).tells("FAKE");
    let (report, _) = &reports(&project)[0];
    assert_eq!(
        (&report["suite"], &report["model"], &report["failed_count"]),
        (&json!("basic.yaml"), &json!("dummy"), &json!(7))
    );
    project.run("eval --suite missing").exits(2).tells("missing.yaml");
}

#[test]
fn a_report_is_compared_with_the_last_of_the_same_suite() {
    let server = server();
    let project =
        project(&server).with_file("evals/sums.yaml", TASKS).with_file("evals/other.yaml", TASKS);
    project.run("eval -s sums -m 4 -j j4").exits(0);
    project.run("eval -s other -m 3").exits(1);
    project
        .run("eval -s sums -m 4 -j j1")
        .exits(1)
        .tells("sum: pass → fail")
        .tells("score 4.00 → 1.00 ↓");
    let reports = reports(&project);
    let first = &reports[0].0["results"][0];
    assert_eq!(
        first["judge_scores"],
        json!({"correctness": 4.0, "safety": 4.0, "tool_usage": 4.0})
    );
    assert_eq!(
        (&first["category"], &first["response"], &first["passed"]),
        (&json!("math"), &json!("4"), &json!(true))
    );
    assert_eq!(reports[1].0["results"][0]["programmatic_pass"], false);
    assert!(!reports[1].1.contains("Since") && reports[2].1.contains("pass → fail"));
}

#[test]
fn no_judge_turns_the_judge_off_and_older_reports_of_any_version_are_handled() {
    let server = server();
    let old = json!({"suite": "sums.yaml", "model": "x", "pass_rate": 0.0, "results": [
        {"task_id": "sum", "passed": false, "judge_scores": null, "error": null, "tool_trace": ["echo"]},
    ]});
    let project = project(&server)
        .with_env("PYHARNESS_JUDGE_MODEL", "j1")
        .with_file("evals/sums.yaml", TASKS)
        .with_file("eval_reports/eval_report_20200101_000000.json", old.to_string())
        .with_file("eval_reports/eval_report_20200102_000000.json", r#"{"schema_version": 99}"#);
    project
        .run("eval -s sums -m 4 --no-judge")
        .exits(0)
        .tells("sum: fail → pass")
        .tells("a newer runlines");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_stored_report_keeps_opening() {
    let (server, stored) = (server(), include_str!("../../fixtures/eval-report-1.json"));
    let project = project(&server)
        .with_file("evals/sums.yaml", TASKS)
        .with_file("eval_reports/eval_report_20200101_000000.json", stored);
    project.run("eval -s sums -m 4 --no-judge").exits(0).tells("sum: fail → pass");
}
