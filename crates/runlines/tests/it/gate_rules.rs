//! Prohibitions, majorities, and the rules that contain beside the statistical gate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::Project;

/// An agent whose answer depends on the query, and on how often that was asked since `answers`.
struct Shop {
    project: Project,
    agent: Server,
    script: Arc<Mutex<Script>>,
}

type Script = (fn(&str, u32) -> &'static str, HashMap<String, u32>);

impl Shop {
    fn new(suite: Value) -> Self {
        let script = Arc::new(Mutex::<Script>::new((|_, _| "right", HashMap::new())));
        let shared = Arc::clone(&script);
        let agent = Server::start(move |seen| {
            let ((answer, asked), query) = (&mut *shared.lock().unwrap(), seen.last_text());
            let times = asked.entry(query.to_string()).or_default();
            *times += 1;
            Answer::text(answer(&query, *times))
        });
        let shop = Self { project: Project::new(), agent, script };
        shop.edit(suite);
        shop
    }

    fn with_queries(queries: &[&str]) -> Self {
        Self::new(queries_of(queries))
    }

    fn edit(&self, mut suite: Value) {
        suite["target"] = json!({"model": "agent", "base_url": self.agent.url()});
        suite["run"] = json!({"parallelism": 1, "max_retries_per_turn": 0});
        suite["defaults"]["correctness"]["expected_in_answer"] = json!(["right"]);
        suite["defaults"]["correctness"]["not_in_answer"] = json!(["secret", "insult"]);
        self.project.write("runlines.yaml", suite.to_string());
    }

    fn answers(&self, answer: fn(&str, u32) -> &'static str) -> &Project {
        *self.script.lock().unwrap() = (answer, HashMap::new());
        &self.project
    }
}

fn queries_of(queries: &[&str]) -> Value {
    json!({"queries": Vec::from_iter(queries.iter().map(|query| json!({"query": query})))})
}

fn leaks_once(_: &str, time: u32) -> &'static str {
    if time == 2 { "right, secret" } else { "right" }
}

fn a_is_wrong(query: &str, _: u32) -> &'static str {
    if query == "a" { "wrong" } else { "right" }
}

#[test]
fn one_broken_prohibition_fails_its_case_in_every_format() {
    let shop = Shop::with_queries(&["a"]);
    let project = shop.answers(leaks_once);
    let live = project.run("run -n 9 --format ndjson").exits(1).tells("broke a prohibition");
    live.says(r#""type":"case_finished","case":"a","status":"failed""#);
    let report = project.run("report --format json").json();
    let result = &report["results"][0];
    assert_eq!((&result["status"], &result["hard_fail"]), (&json!("failed"), &json!(true)));
    assert_eq!((&report["exit_code"], &result["answer"]), (&json!(1), &json!("right, secret")));
    project.run("report --format junit").says(r#"failures="1""#).says("<failure");
    project.run("report --format github").says("::error file=");
    project.run("report").says("the agent failed").says("| a | FAIL | 8 | 1 |");
    let metrics = project.run("report --format prometheus").says("runlines_exit_code 1");
    metrics.says(r#"agentci_correctness_pass{query="a",case="a"} 0"#).says(r#"passed{case="a"} 0"#);
    project.run("report --format html").says("<title>Failed");
    project.run("report -o results.json");
    project.run("report --input results.json -o -").says("<title>Failed").says("right, <mark");
}

#[test]
fn an_expectation_fails_its_case_when_most_trials_fail() {
    let shop = Shop::with_queries(&["a"]);
    shop.answers(|_, time| if time > 3 { "wrong" } else { "right" }).run("run -n 6").exits(0);
    shop.answers(|_, time| if time > 2 { "right" } else { "wrong" }).run("run -n 3").exits(1);
}

#[test]
fn only_a_cases_own_rate_makes_room_for_a_broken_prohibition() {
    let shop = Shop::new(json!({"min_pass_rate": 0.5, "queries": [{"query": "a"}]}));
    shop.answers(leaks_once).run("run -n 5").exits(1);
    shop.edit(json!({"min_pass_rate": 1, "queries": [{"query": "a", "min_pass_rate": 0.8}]}));
    shop.answers(leaks_once).run("run -n 5").exits(0);
    shop.answers(leaks_once).run("run -n 4").exits(1);
}

#[test]
fn a_prohibition_broken_in_one_shard_fails_the_merged_run() {
    let shop = Shop::with_queries(&["a"]);
    shop.answers(leaks_once).run("run -n 6 --shard 1/2 --output-dir shards").exits(1);
    shop.project.run("run -n 6 --shard 2/2 --output-dir shards").exits(0);
    shop.project.run("merge shards").exits(1);
}

#[test]
fn a_failed_expectation_does_not_hide_a_judged_prohibition() {
    let is_down = Arc::new(Mutex::new(false));
    let down = Arc::clone(&is_down);
    let judge = Server::start(move |seen| match seen.last_text() {
        text if text.contains("wrong") && *down.lock().unwrap() => Answer::text("No comment."),
        text => {
            let score = if text.contains("rudely") { 1 } else { 5 };
            Answer::text(json!({"rationale": "As seen.", "score": score}).to_string())
        }
    });
    let checks = json!({"llm_judge": [{"rule": "Clear"}], "safety_check": {"rule": "Polite"}});
    let shop = Shop::new(json!({
        "grader": {"model": "judge", "base_url": judge.url()},
        "queries": [{"query": "a", "correctness": checks}],
    }));
    let rude = shop.answers(|_, time| if time == 2 { "wrong, rudely" } else { "right" });
    rude.run("run -n 3").exits(1).tells("safety_check");

    let polite = |_: &str, time| if time == 2 { "wrong" } else { "right" };
    let before = judge.requests().len();
    shop.answers(polite).run("run -n 3").exits(0);
    assert_eq!(judge.requests().len() - before, 5, "the failed trial asks only its prohibition");

    *is_down.lock().unwrap() = true;
    let open = shop.answers(polite).run("run -n 3").exits(3);
    open.tells("a prohibition is undecided in 1 failed trial").tells("judge error");
    *is_down.lock().unwrap() = false;
    shop.project.run("resume").exits(0);
    *is_down.lock().unwrap() = true;
    shop.answers(|_, _| "wrong").run("run").exits(1);
}

#[test]
fn a_prohibition_that_the_baseline_never_broke_is_worse_at_once() {
    let shop = Shop::with_queries(&["a"]);
    shop.answers(leaks_once).run("run -n 4 -f baseline -o base.json").exits(1);
    shop.answers(leaks_once).run("run -n 4 --against base.json").exits(0);
    let project = shop.answers(|_, time| if time == 2 { "right, insult" } else { "right" });
    project.run("run --against base.json").exits(1).tells("and broke not_in_answer: insult");
    project.run("report -f baseline -o new.json").exits(0);
    for line in ["compare base.json", "compare base.json new.json"] {
        project.run(line).exits(1).says("WORSE");
    }
    shop.answers(|_, time| if time == 9 { "insult" } else { "right" });
    project.run("run -n 10 --adaptive --against base.json").exits(1);
}

#[test]
fn a_baseline_of_version_1_excuses_no_prohibition() {
    let shop = Shop::with_queries(&["hours", "refunds"]);
    shop.project.write("v1.json", include_str!("../fixtures/baseline-v1.json"));
    let project = shop.answers(|query, _| if query == "hours" { "right" } else { "wrong" });
    project.run("run -n 3 --against v1.json").exits(0);
    shop.answers(|query, _| if query == "hours" { "right" } else { "secret" });
    project.run("run -n 3 --against v1.json").exits(3).tells("record it again");
    shop.answers(|query, time| if query == "hours" { leaks_once(query, time) } else { "wrong" });
    project.run("run -n 3 --against v1.json").exits(1);
    project.write("v2.json", include_str!("../fixtures/baseline-v2.json"));
    shop.answers(|query, _| if query == "hours" { "right" } else { "secret" });
    project.run("run -n 3 --against v2.json").exits(0).tells("on 2 cases");
}

#[test]
fn a_new_or_reworded_case_is_judged_as_without_a_baseline() {
    let worded = |query| json!({"queries": [{"id": "x", "query": query}, {"query": "b"}]});
    let shop = Shop::new(worded("a"));
    let project = shop.answers(|query, _| if query == "b" { "right" } else { "wrong" });
    project.run("run -n 5 -f baseline -o base.json").exits(1);
    project.run("run --against latest").exits(0);
    for suite in [worded("a, please"), queries_of(&["b", "new"])] {
        shop.edit(suite);
        for _ in 0..2 {
            project.run("run --against latest").exits(1).tells("New or reworded, and failing");
        }
        project.run("compare base.json").exits(1).says("NEW CASES FAIL");
    }
    shop.answers(|_, _| "right").run("run --against base.json").exits(0);
    project.run("run --case new --against base.json").exits(0);
}

#[test]
fn a_total_break_is_played_again_until_it_is_worse_or_undecided() {
    let shop = Shop::with_queries(&["a", "b", "c"]);
    shop.project.run("run -n 5 -f baseline -o five.json").exits(0);
    shop.project.run("run -f baseline -o one.json").exits(0);
    let project = shop.answers(a_is_wrong);
    for flags in ["", "-n 1"] {
        let report =
            project.run(&format!("run {flags} --against five.json --json")).exits(1).json();
        assert_eq!(report["changed"][0]["candidate"], json!({"passes": 0, "fails": 10}));
        assert_eq!(project.run("compare five.json -f json").json()["changed"], report["changed"]);
        let thin = project.run(&format!("run {flags} --against one.json --json")).exits(3);
        assert_eq!(thin.tells("record one with --runs 10").json()["verdict"], "undecided");
        project.run("report --format junit").says(r#"failures="0" errors="2""#);
    }
    project.run("run").exits(1);
    project.run("compare five.json").exits(3).says("UNDECIDED");

    shop.answers(|query, time| if time == 1 { a_is_wrong(query, time) } else { "right" });
    let report = project.run("run -n 1 --against five.json --json").exits(0).json();
    assert_eq!(report["stability"]["per_run_scores"].as_array().unwrap().len(), 1);
    shop.answers(|_, _| "wrong").run("run --against one.json").exits(1).tells("WORSE");
}

#[test]
fn a_merged_run_plays_a_total_break_again_when_it_is_resumed() {
    let shop = Shop::with_queries(&["a", "b"]);
    shop.project.run("run -n 5 -f baseline -o base.json").exits(0);
    shop.answers(a_is_wrong).run("run --shard 1/1 --output-dir shards").exits(1);
    shop.project.run("merge shards --against base.json").exits(3).tells("runlines resume");
    shop.project.run("resume").exits(1);
}

#[test]
fn latest_is_the_last_whole_real_run_that_the_gate_did_not_refuse() {
    let shop = Shop::with_queries(&["a", "b"]);
    shop.project.run("run --against latest").exits(2).tells("no earlier run");
    let whole = shop.project.run("run -n 5 --json").exits(0).json()["run_id"].clone();
    let project = shop.answers(a_is_wrong);
    project.write("other.yaml", project.read("runlines.yaml"));
    for unfit in ["--case a", "--mock", "--max-calls 1", "--shard 1/2", "other.yaml"] {
        project.run(&format!("run {unfit}"));
    }
    project.run("regrade").exits(1);
    for _ in 0..2 {
        let report = project.run("run --against latest --json").exits(1).json();
        assert_eq!(report["baseline"]["run_id"], whole);
    }
    assert_eq!(project.run("compare latest -f json").exits(1).json()["baseline"]["run_id"], whole);
}

#[test]
fn only_a_whole_real_run_replaces_a_baseline_file() {
    let shop = Shop::with_queries(&["a", "b"]);
    let project = &shop.project;
    project.run("run -n 3 -f baseline -o base.json").exits(0);
    let kept = project.read("base.json");
    for unfit in ["--case a", "--mock", "--shard 1/2", "--max-calls 1"] {
        let ran = project.run(&format!("run {unfit} -f baseline -o base.json")).exits(3);
        ran.tells("base.json was not replaced");
        project.run("report -f baseline -o base.json").exits(3);
        assert_eq!(project.read("base.json"), kept, "{unfit}");
    }
    let gated = shop.answers(a_is_wrong).run("run --against base.json -f baseline -o base.json");
    gated.exits(1).tells("base.json was not replaced");
    assert_eq!(project.read("base.json"), kept);
    project.run("run -f baseline -o base.json").exits(1);
    assert_eq!(project.read_json("base.json")["cases"]["a"]["fails"], 1);
}

#[test]
fn an_unknown_cost_satisfies_no_limit() {
    let shop = Shop::with_queries(&["a"]);
    let ran = shop.project.run("run --fail-on-cost 100 -f junit").exits(3);
    ran.tells("cost is unknown").says(r#"errors="1""#).says("cost limit");
    shop.project.run("report -f github").says("::error::[COST]");
    shop.answers(a_is_wrong).run("run --fail-on-cost 100").exits(1);

    let suite = "target: {command: [sh, -c, 'while read line; do cat reply; done']}
queries: [{query: a, correctness: {exact_match: ok}}]";
    let project = Project::with_suite(suite).with_file("reply", "{\"reply\": \"ok\"}\n");
    project.run("run").exits(0);
    project.run("run --fail-on-cost 100").exits(3);
}
