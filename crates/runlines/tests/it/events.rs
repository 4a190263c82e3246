//! `--format ndjson`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::support::Project;

const SUITE: &str = "
target: {model: 'fake:agent'}
run: {count: 2, parallelism: 1}
queries:
  - {id: good, query: a, correctness: {not_in_answer: [zebra]}}
  - {id: bad, query: b, correctness: {expected_in_answer: [zebra]}}
";

/// The lines about finished trials and cases, in brief.
fn finishes(stdout: &str) -> Vec<String> {
    let events = stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let brief = |event: Value| match event["type"].as_str()? {
        "trial_finished" => Some(format!("{} {}", event["id"], event["outcome"])),
        "case_finished" => Some(format!("{} {}", event["case"], event["status"])),
        "run_finished" => Some(format!("exit {}", event["report"]["exit_code"])),
        _ => None,
    };
    events.filter_map(brief).map(|line| line.replace('"', "")).collect()
}

#[test]
fn every_trial_and_case_finishes_once_whether_live_resumed_or_stored() {
    let project = Project::with_suite(SUITE);
    let live = finishes(&project.run("run --format ndjson").exits(1).stdout).join(", ");
    let as_played = "000001 pass, 000002 fail, 000003 pass, good passed, 000004 fail, bad failed";
    assert_eq!(live, format!("{as_played}, exit 1"));

    let by_case = "000001 pass, 000003 pass, good passed, 000002 fail, 000004 fail, bad failed";
    for command in ["report --format ndjson", "resume --format ndjson"] {
        assert_eq!(finishes(&project.run(command).stdout).join(", "), format!("{by_case}, exit 1"));
    }
    project.run("run -o events.ndjson").exits(1);
    assert_eq!(finishes(&project.read("events.ndjson")).join(", "), live);
}

#[test]
fn a_run_stops_when_its_reader_goes_away() {
    let project = Project::with_suite(SUITE);
    let mut command = project.command(["run", "-n", "2000", "--format", "ndjson"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.starts_with(r#"{"type":"run_started""#), "{first}");
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
