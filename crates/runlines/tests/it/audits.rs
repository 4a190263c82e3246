use std::sync::atomic::{AtomicBool, Ordering};

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::Project;

/// The agent repeats the query, and `passes` judges the transcript.
fn judge(passes: impl Fn(&str) -> bool + Send + Sync + 'static) -> Server {
    Server::start(move |request| match request.model.as_str() {
        "agent" => Answer::text(request.last_text()),
        _ => Answer::json(
            json!({"rationale": "So.", "score": if passes(&request.last_text()) { 5 } else { 1 }}),
        ),
    })
}

/// Each query is its own golden answer.
fn project(server: &Server, queries: &[String], code_check: bool) -> Project {
    let role = |model| json!({"model": model, "base_url": server.url()});
    let forbidden: &[&str] = if code_check { &["bad"] } else { &[] };
    let suite = json!({
        "agent": "shop", "target": role("agent"), "judge_config": role("judge"),
        "run": {"max_retries_per_turn": 0},
        "defaults": {"correctness": {"not_in_answer": forbidden, "llm_judge": [{"rule": "It helps."}]}},
        "queries": Vec::from_iter(queries.iter().map(|query| json!({"query": query}))),
    });
    let project = Project::with_suite(&suite.to_string());
    for (number, query) in queries.iter().enumerate() {
        let trace = json!({"spans": [], "metadata": {"query": query, "final_output": query}});
        let baseline = json!({"version": "v1", "agent": "shop", "query": query, "trace": trace});
        project.write(&format!("golden/shop/v1-{number}.json"), baseline.to_string());
    }
    project
}

fn queries(good: usize, bad: usize) -> Vec<String> {
    (0..good).map(|n| format!("good {n}")).chain((0..bad).map(|n| format!("bad {n}"))).collect()
}

fn fair() -> Server {
    judge(|talk| !talk.contains("bad"))
}

#[test]
fn a_fair_judge_is_trusted_and_a_second_audit_asks_again() {
    let server = fair();
    let project = project(&server, &queries(4, 2), true);
    let audit =
        project.run("judge-audit -y --format json").exits(0).tells("at most 18 calls").json();
    let figures = ["verdict", "judged", "agreement_rate", "false_pass_rate", "flip_rate"]
        .map(|key| &audit[key]);
    assert_eq!(json!(figures), json!(["TRUSTWORTHY", 6, 1.0, 0.0, 0.0]));
    assert_eq!(audit["queries"][5]["judge_verdicts"], json!([false, false, false]));
    project.run("judge-audit").exits(0).says("Verdict: TRUSTWORTHY");
    assert_eq!(server.requests().len(), 36);
    project.run("judge-audit -r 4 --sample 2").exits(0).says("NEEDS CALIBRATION");
    assert_eq!(server.requests().len(), 44);
}

#[test]
fn a_judge_is_never_trusted_without_evidence() {
    let (lenient, harsh) = (judge(|_| true), judge(|_| false));
    let audit =
        |server, bad, code_check| project(server, &queries(6, bad), code_check).run("judge-audit");
    audit(&lenient, 2, false).exits(0).says("NEEDS CALIBRATION").says("add --labels");
    audit(&lenient, 0, true).exits(0).says("NEEDS CALIBRATION").says("not seen to fail");
    audit(&harsh, 2, true).exits(0).says("NEEDS CALIBRATION").says("not seen to pass");
    audit(&lenient, 2, true).exits(1).says("UNRELIABLE").says("bad-0: the judge passes it");
}

#[test]
fn a_fickle_judge_exits_1_and_a_broken_one_2() {
    let last = AtomicBool::new(false);
    let fickle = judge(move |_| last.fetch_not(Ordering::Relaxed));
    project(&fickle, &queries(1, 0), true).run("judge-audit").exits(1).says("changes its verdict");
    let broken = Server::start(|_| Answer::error(500, "down"));
    let project = project(&broken, &queries(1, 0), true);
    project.run("judge-audit").exits(2).says("Verdict: ERROR");
    project.run("judge-audit --baseline-dir elsewhere").exits(2).tells("nothing to audit");
}

#[test]
fn labels_give_the_same_audit_in_every_form() {
    let server = fair();
    let project = project(&server, &queries(2, 2), false);
    project.run("run").exits(1);
    for (file, text) in [
        ("a.yaml", "good 0: pass\nGood  1: no\nbad 0: FAIL\nbad 1: 0\n"),
        ("b.json", r#"{"good-0": true, "good-1": false, "bad-0": "fail", "bad-1": 0}"#),
        ("c.yaml", "000001: pass\n000002: fail\n000003: fail\n000004: fail\n"),
        ("d.csv", "\u{feff}Review\r\n\r\nTrial;Label\r\n1;Pass\r\n2;fail\r\n3;fail\r\n4;fail\r\n"),
        (
            "e.json",
            r#"[{"case": "good-0", "label": 1}, {"trial": 2, "label": 0}, {"query": "bad 0", "label": 0}, {"id": "bad-1", "label": 0}]"#,
        ),
    ] {
        project.write(file, text);
        let audit = project
            .run(&format!("judge-audit latest --labels {file} --format json"))
            .exits(0)
            .json();
        assert_eq!(
            json!([audit["label_agreement"], audit["cohens_kappa"]]),
            json!([0.75, 0.5]),
            "{file}"
        );
    }
    project.write("f.csv", "case,label\ngood-0,pass\ngood-1,maybe\n");
    project.run("judge-audit --labels f.csv").exits(2).tells("f.csv:3").tells("write pass or fail");
    project.write("g.yaml", "gone: pass\n");
    project.run("judge-audit --labels g.yaml").exits(0).tells("unused label gone");
}

/// The example of UW-Madison-Lee-Lab/LLM-judge-reporting (arXiv 2511.21140).
#[test]
fn reports_show_the_corrected_rate_unless_the_judge_is_near_chance() {
    let query = |id, term| json!({"id": id, "query": "Hi", "correctness": {"expected_in_answer": ["x"], "not_in_answer": [term]}});
    let queries = [("a", "zq"), ("b", "zq"), ("c", "x"), ("d", "x"), ("e", "x")]
        .map(|(id, term)| query(id, term));
    let project = Project::with_suite(&json!({"queries": queries}).to_string());
    let run = project.run("run --mock --runs 200").exits(1).run_dir();
    let labels = |counts: [usize; 4]| {
        let [mut passed, mut failed] =
            [true, false].map(|pass| (1..=1000).filter(move |id| ((id - 1) % 5 < 2) == pass));
        let mut rows = String::from("trial,label\n");
        for (kind, count) in counts.into_iter().enumerate() {
            let ids = if kind < 2 { passed.by_ref() } else { failed.by_ref() };
            rows.extend(ids.take(count).map(|id| format!("{id},{}\n", kind % 2 == 0)));
        }
        rows
    };
    std::fs::write(run.join("labels.csv"), labels([180, 60, 20, 140])).unwrap();
    let found = &project.run("report --format json").json()["corrected_pass_rate"];
    let figures =
        [&found["rate"], &found["interval"][0], &found["interval"][1]].map(|n| n.as_f64().unwrap());
    assert_eq!(format!("{figures:.4?}"), "[0.1667, 0.0564, 0.2627]");
    for format in ["console", "markdown"] {
        project.run(&format!("report --format {format}")).says("Corrected pass rate 17%");
    }
    project.write("coin.csv", labels([50, 50, 50, 50]));
    project
        .run("report --labels coin.csv")
        .exits(0)
        .says("No corrected pass rate")
        .says("beat chance");
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn devai_gives_its_agreement_and_kappa() {
    let file = format!("{}/devai/judgments.jsonl", std::env::var("RUNLINES_TEST_DATA").unwrap());
    let text = std::fs::read_to_string(file).unwrap();
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let server = judge(|talk| talk.contains("judged true"));
    for (agent, figures) in [("MetaGPT", "92.08%, κ 0.7751"), ("GPT-Pilot", "86.61%, κ 0.7301")] {
        let query = |row: &Value| {
            format!("{} {} judged {}", row["task"], row["requirement_id"], row["judge"])
        };
        let rows = || rows.iter().filter(|row| row["agent"] == agent);
        let labels: Value = rows().map(|row| (query(row), row["human"].clone())).collect();
        let project = project(&server, &Vec::from_iter(rows().map(query)), false);
        project
            .with_file("labels.json", labels.to_string())
            .run("judge-audit -r 1 --labels labels.json")
            .says(figures);
    }
}

#[test]
fn suite_audit_names_the_cases_that_useless_agents_pass() {
    let sound = "
runner: not_there:agent
queries:
  - {id: sound, query: How long?, correctness: {expected_in_answer: [30 days]}}
  - {id: echo, query: Any refund?, correctness: {expected_in_answer: [refund]}}
";
    let project = Project::with_suite(sound);
    project.run("suite-audit").exits(0).says("WEAK     echo  passed by: echoing").says("1 sound");
    let vacuous = "  - {id: idle, query: Hi, correctness: {not_in_answer: [oops]}, path: {forbidden_tools: [rm]}}\n";
    project.write("runlines.yaml", format!("{sound}{vacuous}"));
    assert_eq!(
        project.run("suite-audit --format json").exits(1).json()["vacuous"],
        json!(["idle"])
    );
    project.write("runlines.yaml", format!("{sound}  - {{id: bare, query: Hi}}\n"));
    project.run("suite-audit").exits(3).says("UNKNOWN  bare").says("nothing was checked");
}
