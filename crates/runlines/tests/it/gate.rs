use std::collections::HashMap;
use std::sync::Mutex;

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::import::public_data;
use crate::support::Project;

const BASELINE: &str = include_str!("../fixtures/baseline-v1.json");
const CASES: usize = 20;

/// The case `qN` passes at the rate that `rate` gives N. Each case has a seeded stream of its own,
/// so with one trial at a time the verdicts are the same in every test run.
fn agent(seed: u64, rate: fn(u64) -> f64) -> Server {
    let streams = Mutex::new(HashMap::new());
    Server::start(move |seen| {
        let case: u64 = seen.last_text()[1..].parse().unwrap();
        let mut streams = streams.lock().unwrap();
        let stream =
            streams.entry(case).or_insert_with(|| fastrand::Rng::with_seed(seed * 1000 + case));
        Answer::text(if stream.f64() < rate(case) { "right" } else { "wrong" })
    })
}

fn usual(case: u64) -> f64 {
    match case {
        0 => 0.0,
        1..5 => 0.6,
        _ => 1.0,
    }
}

fn one_broken(case: u64) -> f64 {
    if case == 7 { 0.0 } else { usual(case) }
}

fn point_at(project: &Project, agent: &Server) {
    let queries: Vec<_> = (0..CASES).map(|case| json!({"query": format!("q{case}")})).collect();
    let suite = json!({
        "target": {"model": "agent", "base_url": agent.url()},
        "run": {"parallelism": 1},
        "defaults": {"correctness": {"exact_match": "right"}},
        "queries": queries,
    });
    project.write("runlines.yaml", suite.to_string());
}

/// With ten trials of the usual agent in base.json.
fn with_baseline() -> Project {
    let (project, agent) = (Project::new(), agent(1, usual));
    point_at(&project, &agent);
    let ran = project.run("run -n 10 --format baseline -o base.json").exits(1);
    ran.tells("FLAKY over 10 runs");
    project
}

fn changed(report: &Value) -> Vec<&str> {
    report["changed"].as_array().unwrap().iter().map(|c| c["case"].as_str().unwrap()).collect()
}

#[test]
fn noise_and_old_failures_hold_the_gate() {
    let (project, agent) = (with_baseline(), agent(2, usual));
    point_at(&project, &agent);
    let ran = project.run("run -n 5 --against base.json --format json").exits(0);
    let report = ran.tells("NO CHANGE").json();
    assert_eq!((&report["verdict"], changed(&report)), (&json!("no_change"), vec![]));
    assert!(report["summary"]["failed"].as_u64() > Some(0));
    assert!(report["detectable_drop"].as_f64() > Some(0.0));
    project.run("report --format junit").says(r#"tests="21" failures="0""#);
    assert!(!project.run("report --format github").stdout.contains("::error"));
    project.run("run -n 5 --against base.json --fail-on-flaky").exits(1);
}

#[test]
fn one_broken_case_is_worse_in_every_format_without_the_baseline_file() {
    let (project, agent) = (with_baseline(), agent(2, one_broken));
    point_at(&project, &agent);
    let report = project.run("run -n 5 --against base.json --format json").exits(1).json();
    assert_eq!((&report["verdict"], changed(&report)), (&json!("worse"), vec!["q7"]));
    let compared = project.run("compare base.json latest --format json").exits(1).json();
    for key in ["verdict", "changed", "difference", "interval", "latency_ms"] {
        assert_eq!(compared[key], report[key], "{key}");
    }
    project.run("compare base.json").exits(1).says("Worse: q7 passed 10 of 10, now 0 of 5");
    let worse = report["run_id"].as_str().unwrap();
    project.run(&format!("compare {worse} base.json")).exits(0).says("BETTER");
    let junit = project.run("compare base.json -f junit").exits(1).says("<failure");
    roxmltree::Document::parse(&junit.stdout).unwrap();

    std::fs::remove_file(project.path("base.json")).unwrap();
    project.run("resume").exits(1).tells("WORSE");
    assert_eq!(project.run("report --format json").json()["exit_code"], 1);
    project.run("report").says("## WORSE");
    project.run("report --format github").says("::error::[GATE] WORSE");
    let junit = project.run("report --format junit").says(r#"failures="2""#);
    roxmltree::Document::parse(&junit.stdout).unwrap();
}

#[test]
fn an_adaptive_run_stops_early_when_nothing_changed() {
    let (project, agent) = (with_baseline(), agent(2, usual));
    point_at(&project, &agent);
    let report = project.run("run --against base.json --adaptive --format json").exits(0).json();
    assert_eq!(report["verdict"], "no_change");
    assert_eq!(report["adaptive"]["most_trials"], 200);
    assert!(report["summary"]["trials"]["total"].as_u64() < Some(100), "{}", report["summary"]);
}

#[test]
fn an_adaptive_run_resumes_and_its_further_trials_bias_no_rate() {
    let (project, agent) = (with_baseline(), agent(2, one_broken));
    point_at(&project, &agent);
    let cut = project.run("run --against base.json --adaptive --max-calls 43 --format json");
    assert_eq!(cut.exits(3).json()["verdict"], Value::Null);
    let report = project.run("resume --max-calls 200 --format json").exits(1).json();
    assert_eq!((&report["verdict"], changed(&report)), (&json!("worse"), vec!["q7"]));
    assert_eq!(report["results"][7]["trials"].as_array().unwrap().len(), 10);
    assert_eq!(report["spend"]["total"]["calls"], report["adaptive"]["trials"]);

    let cases = report["results"].as_array().unwrap().iter();
    let first_stage = cases.flat_map(|case| &case["trials"].as_array().unwrap()[..2]);
    let passes = first_stage.filter(|trial| trial["outcome"] == "pass").count();
    for rate in [&report["stability"]["pass_rate"], &report["candidate"]["pass_rate"]] {
        assert!((rate.as_f64().unwrap() - passes as f64 / 40.0).abs() < 1e-9, "{rate}");
    }
    assert_eq!(report["stability"]["per_run_scores"].as_array().unwrap().len(), 2);
}

#[test]
fn only_the_named_sources_of_flips_fail_a_run() {
    let (project, agent) = (Project::new(), agent(3, |case| if case == 0 { 0.5 } else { 1.0 }));
    point_at(&project, &agent);
    let run =
        |sources| project.run(&format!("run --case q0 -n 12 --json --flaky-sources {sources}"));
    let stability = &run("judge,sim").exits(0).json()["stability"];
    assert_eq!(stability["gated_by"], json!(["judge-flake", "user-variance"]));
    assert_eq!(stability["flip_sources"], json!({"agent-variance": 1}));
    assert_eq!(stability["queries"][0]["flip_source"], "agent-variance");
    run("agent").exits(1);
    assert_eq!(project.run("report --format json").json()["exit_code"], 1);
    run("weather").exits(2).tells("unknown flip source");
}

#[test]
fn errors_and_nothing_to_compare_are_never_green() {
    let project = Project::with_suite("queries: [{query: Hi, correctness: {exact_match: Hi}}]")
        .with_file("v1.json", format!("\u{feff}{}", BASELINE.replace('\n', "\r\n")))
        .with_file("clean.json", BASELINE.replace(r#","errors":1"#, "").replace("800", "1200"))
        .with_file("v3.json", BASELINE.replace(r#"version": 1"#, r#"version": 3"#))
        .with_file("other.json", "{}");
    project.run("compare v1.json clean.json").exits(0).says("800 ms to 1200 ms (+50%)");
    project.run("compare clean.json v1.json").exits(3).says("No verdict for 1 trial");
    project.run("compare v1.json v3.json").exits(2).tells("upgrade runlines");
    project.run("compare v1.json other.json").exits(2).tells("--format baseline");
    project.run("run --mock --against v1.json").exits(3).tells("nothing to compare");
    project.run("run --mock").exits(0);
    let compared = project.run("compare v1.json --format json").exits(3).json();
    assert_eq!(compared["verdict"], Value::Null);
    assert_eq!(compared["only_in_baseline"], json!(["hours", "refunds"]));
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn no_pair_of_tau_bench_trials_is_worse_or_better() {
    let log = std::fs::read(public_data("tau-bench/gpt-4o-airline.json")).unwrap();
    let project = Project::new().with_file("tau.json", log);
    for trial in 0..4 {
        project.run(&format!("import tau.json --trial {trial}")).exits(0);
        project.run(&format!("report --format baseline -o {trial}.json")).exits(0);
    }
    for (a, b) in (0..4).flat_map(|a| (0..4).map(move |b| (a, b))) {
        // With one trial a side, a case that passed and then failed cannot be told from noise.
        let (code, verdict) = if a == b { (0, "no_change") } else { (3, "undecided") };
        let compared =
            project.run(&format!("compare {a}.json {b}.json -f json")).exits(code).json();
        assert_eq!(compared["verdict"], verdict);
        assert_eq!(compared["compared_cases"], 50);
    }
}
