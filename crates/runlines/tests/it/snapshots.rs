//! The exit code, stdout and stderr of the daily commands. After a change that you mean, review
//! the new text with `cargo insta review`, or accept it with `INSTA_UPDATE=always`.

use crate::support::Project;

fn assert_snapshot(project: &Project, name: &str, line: &str) {
    let ran = project.run(line);
    let folder = project.path("").canonicalize().unwrap();
    let shown = format!(
        "$ runlines {line}\nexit: {}\n--- stdout\n{}--- stderr\n{}",
        ran.code, ran.stdout, ran.stderr
    );
    let filters = vec![
        (r"\d{4}-\d\d-\d\dT\d+Z-[0-9a-f]+", "[RUN]"),
        (r"[+-]?\b\d+(\.\d+)? ?(ms|s)\b", "[TIME]"),
        (r"(?m)^.*[Ll]atency.*\n", ""),
    ];
    insta::with_settings!({filters => filters, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, shown.replace(folder.to_str().unwrap(), "[DIR]"));
    });
}

#[test]
fn from_a_failure_to_a_passed_gate() {
    let project = Project::with_failing_demo_run(".");
    assert_snapshot(&project, "validate", "validate");
    assert_snapshot(&project, "dry_run", "run --dry-run");
    assert_snapshot(&project, "run_fails", "run --runs 5 --format baseline -o baseline.json");
    assert_snapshot(&project, "status", "status");
    assert_snapshot(&project, "diagnose", "diagnose --format console");
    assert_snapshot(&project, "shrink", "shrink");
    assert_snapshot(&project, "promote", "promote --dry-run");
    project.write("policy.yaml", "verify_each_order: true\n");
    assert_snapshot(&project, "run_passes", "run --runs 5");
    assert_snapshot(&project, "compare", "compare baseline.json");
    assert_snapshot(&project, "report", "report");
}

#[test]
fn the_demo_and_its_search() {
    let project = Project::new();
    assert_snapshot(&project, "demo", "demo .");
    assert_snapshot(&project, "explore", "explore --seed 1 --max-trials 50 --format markdown");
}

#[test]
fn first_steps_and_mistakes() {
    let project = Project::new();
    assert_snapshot(&project, "help", "--help");
    assert_snapshot(&project, "no_suite", "run");
    assert_snapshot(&project, "no_run", "resume");
    assert_snapshot(&project, "init", "init");
    project.write("runlines.yaml", "target: {model: 'fake:agent'}\nquerys: []\n");
    assert_snapshot(&project, "unknown_key", "run");
}
