use std::path::Path;
use std::process::Command;

use super::assert_has;
use super::runner::Job;
use super::stand_in::GitHub;
use crate::support::{Project, Ran};

#[test]
fn the_action_gives_the_exit_code_the_annotations_and_the_report() {
    let (project, github) = (Project::with_failing_demo_run("."), GitHub::start());
    for (suite, flags, code, told) in [
        ("", "", 1, "the agent failed"),
        ("runlines.yaml", "--case customer*\n--runs 2", 0, "the gate passes"),
        ("$(touch x).yaml", "", 2, "no verdict"),
    ] {
        let job =
            Job::pull_request(1).with("name", "demo").with("suite", suite).with("args", flags);
        let ended = job.play(&project, &github).exits(code);
        assert_eq!(ended.log.matches("::error file=").count(), usize::from(code == 1));
        assert_eq!(ended.output("exit-code"), code.to_string());
        assert_eq!(Path::new(ended.output("run-dir")).join("report.html").is_file(), code < 2);
        assert_has(&github.comment(), &[told]);
    }
    assert!(!project.path("x").exists());
    let ended = Job::pull_request(1).with("explore", "yes").play(&project, &github).exits(2);
    assert_has(&ended.log, &["`explore` must be true or false"]);
}

#[test]
fn a_finding_of_explore_fails_the_job_and_can_be_promoted_from_the_artifact() {
    let (project, github) = (Project::new(), GitHub::start());
    project.run("demo").exits(0);
    let job = |flags| {
        let job = Job::pull_request(1).with("working-directory", "runlines-demo");
        job.with("explore", "true").with("explore-args", flags).play(&project, &github)
    };
    let ended = job("--seed 1 --max-trials 100").exits(1);
    assert_has(
        &github.comment(),
        &[
            "the search broke a rule",
            "3 cases: 3 passed",
            "#### Found: `own-order`",
            "> - **tool** `issue_refund",
            "Its seed was `1`",
        ],
    );
    let elsewhere = Project::with_suite(&project.read("runlines-demo/runlines.yaml"));
    fs_err::rename(ended.output("run-dir"), elsewhere.path("runlines")).unwrap();
    let command = "promote runlines/experiments/explore-runlines own-order";
    assert_has(&elsewhere.read("runlines/explore.html").replace("&#x2f;", "/"), &[command]);
    elsewhere.run(command).exits(0);
    assert_has(&elsewhere.read("runlines.yaml"), &["found-own-order"]);

    job("--no-such-flag").exits(2);
    assert_has(&github.comment(), &["no verdict", "`explore` did not start"]);
    project.write("runlines-demo/policy.yaml", "verify_each_order: true");
    job("--max-trials 20").exits(0);
    assert_has(&github.comment(), &["the gate passes", "`explore`: no finding"]);
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_passes_the_workflows_that_init_writes() {
    let project = Project::new();
    project.run("init --workflow").exits(0);
    project.write("baseline.json", "");
    project.run("init --runner agent:answer").exits(0);
    // With the action in its place, the inputs are checked too.
    let action = fs_err::read(super::runner::repository().join("action.yml")).unwrap();
    project.write(".runlines/action/action.yml", action);
    project.write(".git/HEAD", "");
    let tools = Path::new(&std::env::var("RUNLINES_TEST_PEERS").unwrap()).join("actionlint/bin");
    let mut lint = Command::new(tools.join("actionlint"));
    lint.arg("-shellcheck").arg(tools.join("shellcheck")).current_dir(project.path(""));
    Ran::from(lint.output().unwrap()).exits(0);
}
