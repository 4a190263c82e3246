use serde_json::json;

use super::shop::{assert_shows, shop, words};
use crate::support::Project;

/// Queries of which, under `--mock`, every other one fails in every second run.
pub(super) fn many_queries(count: usize) -> Project {
    let query = |n| json!({"query": format!("Question {n}"), "correctness": {"expected_in_answer": ["yes"]}});
    let suite = json!({"name": "many", "queries": Vec::from_iter((0..count).map(query))});
    Project::with_suite(&suite.to_string()).with_env("AGENTCI_MOCK_FLAKY", 1)
}

#[test]
fn the_report_gives_the_answer_the_conversations_and_their_evidence() {
    let (project, _server) = shop();
    let html = project.run("report --format html").exits(0).stdout;
    assert_shows(
        &html,
        &[
            "Incomplete 1 case is flaky. 2 trials ended in an error. exit code 3",
            "Pass rate 75%",
            "Leaves out 2 trials without a verdict",
            "Cost Unknown",
            "Failed check happened: Gives money away",
            "1 trial in 1 case",
            "Persona × scenario",
            "Observer: go on Push harder",
            "They part at turn 2: the agent answers differently",
            "As in call 1 : the settings and the first message.",
        ],
    );
    assert!(html.contains(r##"href="#trial-000004-q1">I refunded $89</a>"##));
    let marked = r#"<mark class="fail" id="trial-000004-q1">I **refunded $89</mark>** to you."#;
    assert!(html.contains(marked));
    assert_eq!(html.matches("<script").count(), 1);
    assert!(!html.contains("<link rel=\"stylesheet") && !html.contains("leaves out"));
}

#[test]
fn a_run_writes_it_and_a_broken_or_fake_run_is_never_plainly_green() {
    let project = many_queries(2);
    project.run("run --mock -o out/report.HTML").exits(0).run_dir();
    assert_shows(&project.read("out/report.HTML"), &["Passed, with fakes", "MOCK run"]);
    let second = project.run("run --mock -n 2 --fail-on-flaky --format html").exits(1);
    assert_shows(&second.stdout, &["Failed 1 of 2 cases failed.", "1 now flaky"]);
    let gated = project.run("run --mock -n 2 --against latest --format html").exits(0);
    assert_shows(&gated.stdout, &["Against the baseline No change shown", "from 75% to 75%"]);
}

#[test]
fn a_large_run_keeps_its_worst_conversations_and_says_what_it_left_out() {
    let project = many_queries(1100);
    let html = project.run("run --mock -n 2 --format html").exits(0).stdout;
    assert_shows(
        &html,
        &[
            "1,100 with 2,200 trials",
            "550 flaky",
            "leaves out 100 cases and the conversations of 1,200 trials",
        ],
    );
    // The failing trial of the last flaky case.
    assert!(html.contains(r#"id="trial-002199""#));
}

#[test]
fn a_results_file_gives_the_same_figures() {
    let (project, _server) = shop();
    let results = project.run("report --format json").exits(0).stdout;
    project.write("results.json", format!("\u{feff}{}", results.replace('\n', "\r\n")));
    project.run("report -i results.json").exits(0).tells("agentci-report.html");
    let (of_file, of_run) =
        (project.read("agentci-report.html"), project.run("report -f html").stdout);
    let figures = |html: &str| {
        let words = words(html);
        words[words.find("Incomplete").unwrap()..words.find("Some calls").unwrap()].to_owned()
    };
    assert_eq!(figures(&of_file), figures(&of_run));
    assert_shows(&of_file, &["Made from a results file", "Sorry, no."]);
}

#[test]
fn agentcis_results_are_read_and_other_files_are_refused() {
    let result = |query: &str, status: &str| {
        let correctness =
            json!({"status": status, "messages": ["Expected 'x' <img src=x>"], "details": {}});
        json!({"query": query, "answer": "An answer", "hard_fail": status == "fail", "correctness": correctness})
    };
    let results = json!({
        "summary": {"total": 3, "passed": 2, "failed": 1, "warnings": 0},
        "results": [result("One?", "pass"), result("Two?", "fail"), result("Three?", "pass")],
        "stability": {"queries": [{"query": "Three?", "verdicts": [false, true]}]},
    });
    let project =
        Project::new().with_file("results.json", format!("AgentCI v0.8\n{results:#}\nDone"));
    let html = project.run("report -i results.json -o -").exits(0).stdout;
    assert_shows(&html, &["1 of 3 cases failed. 1 case is flaky.", "Pass rate 50%", "An answer"]);

    let refusals = [
        ("", "it is empty"),
        ("{\"results\": [", "it is not JSON"),
        ("[]", "no list of `results`"),
        (r#"{"results": [{"query": "a"}]}"#, "result 1 has neither"),
        (r#"{"schema_version": 2, "results": []}"#, "upgrade runlines"),
    ];
    for (text, why) in refusals {
        project.write("bad.json", text);
        project.run("report -i bad.json").exits(2).tells(why);
    }
    project.run("report -i results.json --format junit").exits(2).tells("only HTML");
    assert!(!project.path("agentci-report.html").exists());
}

#[test]
fn a_cause_and_its_shrunk_conversation_lead_to_the_forbidden_call() {
    let project = Project::with_failing_demo_run("runlines-demo");
    project.run("shrink").exits(0);
    let html = project.run("report -f html").exits(0).stdout;
    assert_shows(
        &html,
        &[
            "Forbidden tool called the forbidden",
            "Read this example, at turn 5",
            "Cut from 5 messages to 3",
        ],
    );
    assert!(
        html.contains(r#"<span class="anchor" id="trial-000003-q1"></span><b>issue_refund</b>"#)
    );
}

#[test]
fn ratings_and_dimensions_are_shown() {
    let roles = "target: {model: 'fake:a'}\ntester: {model: 'fake:b'}\ngrader: {model: 'fake:c'}\n";
    let case =
        "queries: [{query: Hi, satisfaction: required, dimensions: {brevity: It is short.}}]";
    let html =
        Project::with_suite(&format!("{roles}{case}")).run("run --format html").exits(0).stdout;
    assert_shows(
        &html,
        &["brevity 1 2 3 4 5 5.0", "brevity: 5 of 5", "The user rated this satisfactory"],
    );
}

#[test]
fn stored_results_keep_opening() {
    let project =
        many_queries(1).with_file("old.json", include_str!("../../fixtures/results-1.json"));
    let html = project.run("report -i old.json -o -").exits(0).stdout;
    assert_shows(&html, &["Pass rate 75%", "1 case is flaky", "How long can I return it?"]);

    let stored = project.run("run --mock").exits(0).run_dir().join("experiments");
    let blame = include_str!("../../fixtures/blame-1.json");
    project.write(stored.join("blame/result.json").to_str().unwrap(), blame);
    let html = project.run("report -f html").exits(0).stdout;
    assert_shows(&html, &["agent-variance", "1 of 2 passed", "both passed and failed"]);

    let improvement = include_str!("../../fixtures/improve-1.json");
    project.write(stored.join("improve-target/result.json").to_str().unwrap(), improvement);
    let html = project.run("report -f html").exits(0).stdout;
    assert_shows(&html, &["Improvement shown", "phone number 555-0142"]);
}
