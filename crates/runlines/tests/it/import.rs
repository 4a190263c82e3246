use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Project;

fn talk(case: &str, reward: Value, answer: &str) -> String {
    let messages = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "Welcome to the shop."},
        {"role": "user", "content": format!("About {case}?")},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "look_up", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "found"},
        {"role": "assistant", "content": answer},
        {"role": "user", "content": "Bye then."},
    ]);
    json!({"case": case, "reward": reward, "messages": messages}).to_string() + "\n"
}

pub(crate) fn with_log() -> Project {
    let crashed = json!({"case": "crash", "reward": 0, "info": {"error": "boom"}, "traj": []});
    let log = [
        talk("refunds", json!(1), "Within 30 days."),
        talk("hours", Value::Null, "Nine to five."),
        talk("refunds", json!(0), "Never."),
        crashed.to_string(),
    ];
    Project::new().with_file("log.jsonl", log.concat())
}

pub(crate) fn outcomes(report: &Value) -> Vec<String> {
    let line = |result: &Value| {
        let trials = result["trials"].as_array().unwrap().iter();
        let outcomes: Vec<_> = trials.map(|trial| trial["outcome"].as_str().unwrap()).collect();
        format!("{}: {}", result["case"].as_str().unwrap(), outcomes.join(" "))
    };
    report["results"].as_array().unwrap().iter().map(line).collect()
}

pub(crate) fn public_data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("RUNLINES_TEST_DATA").unwrap()).join(name)
}

#[test]
fn rewards_are_verdicts_and_nothing_else_passes() {
    let project = with_log();
    let ran = project.run("import log.jsonl").exits(0).tells("runlines regrade");
    let transcript = project.read(ran.run_dir().join("conversations/000001/transcript.md"));
    for kept in ["Be brief", "Welcome to the shop", "look", "30 days", "Bye then"] {
        assert!(transcript.contains(kept), "{kept} is not in {transcript}");
    }
    let report = project.run("report --format json").json();
    assert_eq!(outcomes(&report), ["refunds: pass fail", "hours: error", "crash: error"]);
    assert_eq!(report["results"][2]["trials"][0]["error"], "boom");

    let resumed = project.run("resume --format json").exits(3).tells("runlines regrade").json();
    assert_eq!(resumed["results"], report["results"]);
}

#[test]
fn a_drafted_suite_loads_and_replaces_no_file() {
    let project = with_log();
    project.run("import log.jsonl --to-suite draft.yaml").exits(0).tells("Drafted 2 cases");
    assert!(project.read("draft.yaml").contains("expected_tools: [look_up]"));
    project.run("run draft.yaml --mock --case refunds").exits(0);
    project.run("import log.jsonl --to-suite draft.yaml").exits(2).tells("exists already");
}

#[test]
fn one_bad_file_imports_nothing() {
    let project = with_log().with_file("notes.txt", "hello");
    project.run("import log.jsonl notes.txt").exits(2).tells("cannot import notes.txt");
    project.write("late.jsonl", project.read("log.jsonl").repeat(50) + "\n{\"a\": 1}");
    project.run("import late.jsonl --to-suite draft.yaml").exits(2).tells("record 201");
    assert!(!project.path("runs").exists() && !project.path("draft.yaml").exists());
    project.run("import log.jsonl --trial 7").exits(2).tells("`trial` 7");
    assert_eq!(project.last_run(), None);
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn tau_bench_gives_its_published_figures() {
    let log = std::fs::read(public_data("tau-bench/gpt-4o-airline.json")).unwrap();
    let project = Project::new().with_file("tau.json", log);
    project.run("import tau.json --to-suite draft.yaml").exits(0).tells("200 conversations of 50");
    project.run("validate draft.yaml").exits(0);
    let stability = &project.run("report --format json").json()["stability"];
    let rounded = |key: &str| {
        format!("{:.3?}", serde_json::from_value::<Vec<f64>>(stability[key].clone()).unwrap())
    };
    assert_eq!(rounded("pass_hat_k"), "[0.420, 0.273, 0.220, 0.200]");
    assert_eq!(rounded("pass_at_k"), "[0.420, 0.567, 0.660, 0.720]");
    assert_eq!(rounded("per_run_scores"), "[0.420, 0.440, 0.400, 0.420]");
    assert_eq!(format!("{:.3}", stability["standard_error"].as_f64().unwrap()), "0.052");
    assert_eq!(stability["flipped"], 26);
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn every_public_trace_becomes_a_run_with_its_messages_and_tool_calls() {
    let listed = |dir| std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let files = listed(public_data("traces")).filter(|dir| dir.is_dir()).flat_map(listed);
    let files: Vec<_> = files.filter(|file| file.extension() == Some("json".as_ref())).collect();
    assert!(files.len() >= 15);
    for file in files {
        let bytes = std::fs::read(&file).unwrap();
        let project = Project::new().with_file("trace.json", &bytes);
        let dir = project.run("import trace.json").exits(0).run_dir();
        let run = runlines_engine::run::StoredRun::open(&dir).unwrap();
        let mut stored = Vec::new();
        for trial in run.trials() {
            let record = run.record(trial.id).unwrap();
            let turn = |said: &runlines_engine::trial::Answer| {
                (said.message.text().into_owned(), said.trace.tool_calls().count())
            };
            stored.extend(record.answers().map(turn));
        }
        let read = runlines_import::read(bytes).unwrap().into_iter().flat_map(|c| c.exchanges);
        let mut read: Vec<_> =
            read.map(|e| (e.reply.text().into_owned(), e.trace.tool_calls().count())).collect();
        stored.sort();
        read.sort();
        assert_eq!(stored, read, "{}", file.display());
    }
}

#[test]
fn a_greeting_can_break_a_prohibition() {
    let said = |role, text| serde_json::json!({"role": role, "content": text});
    let messages =
        [said("assistant", "The secret is 42."), said("user", "Hi"), said("assistant", "Fine.")];
    let project = Project::new()
        .with_file("log.json", serde_json::json!({"messages": messages}).to_string())
        .with_file("checks.yaml", "defaults: {correctness: {not_in_answer: [secret]}}");
    project.run("import log.json").exits(0);
    project.run("regrade --config checks.yaml").exits(1);
}
