use serde_json::{Value, json};

use crate::support::Project;

const FORMAT_1: &str = include_str!("../fixtures/baselines/format-1.json");
const AGENT: &str = "
import json
def answer(query):
    if query == 'crash':
        raise ValueError('no luck')
    return json.load(open('does.json'))
";
const SUITE: &str = "
agent: shop
runner: agent:answer
queries:
  - id: refund  # the main one
    query: Refund me
    correctness: {expected_in_answer: [done]}
    path: {match_mode: strict, min_sequence_similarity: 0.9, hard: true}
    cost: {max_cost_multiplier: 2}
";
const FILE: &str = "golden/shop/v1/refund.json";
const USUAL: &[&str] = &["verify", "refund"];

fn trace(answer: &str, tools: &[&str], cost: f64) -> Value {
    let calls: Vec<_> = tools.iter().map(|name| json!({"tool_name": name})).collect();
    json!({
        "spans": [{"tool_calls": calls}], "metadata": {"final_output": answer},
        "total_cost_usd": cost, "total_llm_calls": 2, "total_tokens": 100,
    })
}

fn shop(suite: &str) -> Project {
    let project = Project::with_suite(suite).with_file("agent.py", AGENT);
    does(&project, "done", USUAL, 0.01);
    project
}

fn does(project: &Project, answer: &str, tools: &[&str], cost: f64) {
    project.write("does.json", trace(answer, tools, cost).to_string());
}

#[test]
fn a_recorded_baseline_makes_its_rules_apply() {
    let project = shop(SUITE);
    project.run("run").exits(0).tells("because there is no golden trace: `match_mode` of refund");
    project.run("record").exits(0).says(FILE);
    let recorded = project.read(FILE);
    let timeless = |text: &str| {
        let lines = text.lines().filter(|line| !line.contains("_at\"") && !line.contains("_ms\""));
        lines.collect::<Vec<_>>().join("\n")
    };
    assert_eq!(timeless(&recorded), timeless(FORMAT_1));
    project.run("record").exits(0).tells("1 unchanged");
    assert_eq!(project.read(FILE), recorded);
    assert!(!project.run("run").exits(0).stderr.contains("baseline"));

    does(&project, "done", &["refund"], 0.05);
    let failed = project.run("run").exits(1).tells("match_mode").tells("0.67 like the baseline's");
    failed.tells("5.00 times the baseline's cost");
    project.run("record --version v2").exits(0);
    project.run("run").exits(0);
    project.run("run --baseline-version v1").exits(1);
    project.run("run --baseline-version v3").exits(2).tells("Its versions are v1, v2");
    project.run("run --baseline-dir elsewhere").exits(0).tells("because there is no golden trace");
    project.run("baselines").exits(0).says("v2 ").says("passed     refund");

    project.write("runlines.yaml", SUITE.replace("Refund me", "Another question"));
    project.run("run").exits(0).tells("because there is no golden trace");
}

#[test]
fn every_layout_is_read() {
    let bare = trace("done", &["other"], 0.01);
    let wrapped = json!({"version": "v1.2", "agent": "shop", "query": "Refund me", "trace": bare});
    let layouts = [
        ("golden/shop/v1.2.json", format!("\u{feff}{wrapped}"), "v1.2"),
        ("golden/shop/v1-refund-me.json", wrapped.to_string(), "v1.2"),
        ("golden/shop.v1.2.refund.json", wrapped.to_string(), "v1.2"),
        ("golden/refund.golden.json", bare.to_string(), "golden"),
        (FILE, FORMAT_1.replace("verify", "other"), "v1"),
    ];
    for (file, text, version) in layouts {
        let project = shop(SUITE).with_file(file, text).with_file("golden/answers.json", "[]");
        project.run(&format!("run --baseline-version {version}")).exits(1).tells("match_mode");
    }
    let named = shop(&format!("{SUITE}    golden_trace: mine.json")).with_file(FILE, FORMAT_1);
    named.with_file("mine.json", bare.to_string()).run("run").exits(1).tells("match_mode");
    let others = wrapped.to_string().replace("shop", "bank");
    shop(SUITE).with_file("golden/bank.v1.json", others).run("run").exits(0);
}

#[test]
fn an_unreadable_or_newer_baseline_is_named_before_anything_runs() {
    let project = shop(SUITE).with_file(FILE, "<<<<<<< HEAD");
    project.run("run").exits(2).tells("refund.json cannot be read");
    project.write(FILE, FORMAT_1.replace("\"format_version\": 1", "\"format_version\": 2"));
    project.run("run").exits(2).tells("refund.json has format 2");
    assert_eq!(project.last_run(), None);
}

#[tokio::test]
async fn the_library_loads_baselines() {
    let reply = r#"{"reply": "done", "tool_calls": [{"name": "refund"}]}"#;
    let target =
        json!({"command": ["python3", "-c", "import sys; input(); print(sys.argv[1])", reply]});
    let suite = SUITE
        .replace("agent: shop\nrunner: agent:answer", &format!("name: shop\ntarget: {target}"));
    let project = Project::with_suite(&suite);
    let suite = runlines::Suite::load(project.path("runlines.yaml")).unwrap();
    assert_eq!(runlines::run(&suite, drop).await.unwrap().exit_code(), 0);
    project.write(FILE, FORMAT_1);
    assert_eq!(runlines::run(&suite, drop).await.unwrap().exit_code(), 1);
}

#[test]
fn record_keeps_only_what_passed_and_no_secret() {
    let more = "  - {id: ../a/b, query: Hi, correctness: {exact_match: never}}\n  - {query: crash, path: {max_tool_calls: 1}}";
    let project = shop(&format!("{SUITE}{more}")).with_env("OPENAI_API_KEY", "sk-12345678");
    does(&project, "done with sk-12345678", USUAL, 0.01);
    let all = project.run("record --json").exits(1).tells("no luck").tells("1 of 3 cases").json();
    assert_eq!([0, 1, 2].map(|case| all[case]["saved"] == true), [true, false, false]);
    let answer = &project.read_json(FILE)["trace"]["metadata"]["final_output"];
    assert!(answer.as_str().unwrap().starts_with("done with [secret:"), "{answer}");

    std::fs::remove_file(project.path("agent.py")).unwrap();
    let forced = project.run("record Hi --from latest --force-save").exits(0);
    assert!(forced.stdout.starts_with("golden/shop/v1/a-b-"), "{forced:?}");
    let one = project.run("record refund --from latest -o one.json --json").exits(0).json();
    assert_eq!((&one["save_path"], &one["tool_calls"]), (&json!("one.json"), &json!(USUAL)));
    project.run("record crash --from latest --force-save").exits(3);
    assert!(project.run("record nobody --json").exits(2).json()["error"].is_string());
    project.run("record --version ../up").exits(2);
    project.run("run --mock");
    project.run("record --from latest").exits(2).tells("made up");
}

#[test]
fn diff_finds_what_save_wrote() {
    let project = shop(SUITE);
    let save = |version: &str| {
        project.run(&format!(
            "save --agent shop --query refund --trace-file does.json --version {version}"
        ))
    };
    save("v1").exits(0).says(FILE);
    does(&project, "sorry", &["refund"], 0.02);
    save("v2").exits(1).tells("expected_in_answer");
    project.run("diff -a shop -b v1 -c v2").exits(2).tells("no version v2");
    save("v2 --force-save").exits(0);

    let checked = "diff -a shop --config runlines.yaml";
    let worse = project.run(&format!("{checked} -b v1 -c v2 --format json")).exits(1).json();
    assert_eq!(worse["correctness"], json!({"before": "pass", "after": "fail", "changed": true}));
    let recall = json!({"metric": "tool_recall", "before": 1, "after": 0.5, "pct_change": -50.0});
    assert_eq!(worse["path"][2], recall);
    assert_eq!(
        worse["cost"],
        json!([{"metric": "cost_usd", "before": 0.01, "after": 0.02, "pct_change": 100.0}])
    );
    project
        .run(&format!("{checked} -b v2 -c v1"))
        .exits(0)
        .says("CHANGED Refund me")
        .tells("one sample a side");
    project.run("diff -b v1 -c v2").exits(0).says("checks: pass → unknown");
    project.run("diff -b v1 -c v2 --query nothing").exits(2);

    does(&project, "done", &["refund"; 6], 0.01);
    save("v3").exits(0);
    project
        .run("diff -b v1 -c v3 --format github")
        .exits(0)
        .says("::notice ")
        .says("2 → 6 (+200.0%25)");
}

#[test]
fn bootstrap_writes_a_suite_that_passes_until_the_agent_changes() {
    let project = Project::new().with_file("agent.py", AGENT);
    does(&project, "done", USUAL, 0.01);
    project.write(
        "queries.txt",
        "\u{feff}Refund: me #1\r\n\r\ncrash\r\nrefund me 1\r\nrefund me 1\r\n",
    );
    project.run("bootstrap --runner agent:answer -y").exits(2);
    project.run("bootstrap --runner agent:nothing -y --queries queries.txt").exits(1);
    let bootstrap = "bootstrap --runner agent:answer -y --queries queries.txt";
    project.run(bootstrap).exits(0).tells("Left out crash").tells("Wrote 2 cases");
    let suite: Value = runlines_suite::read_yaml(&project.path("agentci_spec.yaml")).unwrap();
    let path = json!({"expected_tools": USUAL, "max_tool_calls": 3});
    assert_eq!(
        suite["queries"][0],
        json!({"query": "Refund: me #1", "path": path, "cost": {"max_total_tokens": 150}})
    );
    project.run(bootstrap).exits(2).tells("exists already");
    assert_eq!(project.run("baselines --agent my-agent").exits(0).stdout.lines().count(), 3);
    project.run("run --fail-on-warn").exits(0);
    does(&project, "done", &["refund"], 0.01);
    project.run("run --fail-on-warn").exits(1).tells("match_mode");
}

#[test]
fn calibrate_writes_budgets_where_they_apply_and_keeps_comments() {
    let project = shop(&format!("{SUITE}  - {{query: crash, tags: [greeting]}}\n"));
    let before = project.read("runlines.yaml");
    does(&project, "wrong, but measured", &["refund"; 6], 0.000_01);
    project
        .run("calibrate --dry-run")
        .exits(0)
        .tells("Running 1 case ")
        .says("path.max_tool_calls");
    assert_eq!(project.read("runlines.yaml"), before);
    project.run("calibrate -y").exits(0);
    assert!(project.read("runlines.yaml").contains("  - id: refund  # the main one\n    query:"));
    let suite: Value = runlines_suite::read_yaml(&project.path("runlines.yaml")).unwrap();
    assert_eq!(suite["queries"][0]["path"]["max_tool_calls"], 9);
    let cost = json!({"max_llm_calls": 10, "max_total_tokens": 200, "max_cost_usd": 0.0001});
    assert_eq!(suite["queries"][1]["cost"], cost);

    project.write("runlines.yaml", format!("{SUITE}defaults:\n  tags: [all]\n"));
    project.run("calibrate -y").exits(0);
    let suite: Value = runlines_suite::read_yaml(&project.path("runlines.yaml")).unwrap();
    assert_eq!(suite["defaults"]["cost"], cost);
    project.write("agent.py", "def answer(query): return 'unseen'");
    project.run("calibrate -y").exits(1).tells("no model or tool call was observed");
}
