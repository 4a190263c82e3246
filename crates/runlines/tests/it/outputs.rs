use runlines_testkit::{Answer, Server};
use serde_json::json;

use crate::support::Project;

const HOSTILE: &str = "=1+1 <script>x</script> ]]> \u{1b}[2J\u{0}\u{9b}\r::error::forged\n::warning::forged ##[group] ![a](//b) |\n# Title";

/// A query that fails, a scenario that fails, a warning and an error, all with hostile text.
fn hostile() -> (Project, Server) {
    let suite = format!(
        "target: {{model: agent, base_url: '${{URL}}'}}\nqueries:\n\
         - {{id: bad, query: {}, correctness: {{exact_match: other}}}}\n\
         - {{id: slow, query: Hi, correctness: {{not_in_answer: [zz]}}, cost: {{max_total_tokens: 1}}}}\n\
         - {{id: broken, query: Break, correctness: {{exact_match: other}}}}\n\
         scenarios: [{{name: talk, turns: [a, b], outcome: {{correctness: {{exact_match: other}}}}}}]",
        json!("<b>\"x\"\n::error::forged ##[y]")
    );
    Project::served(&suite, |seen| {
        if seen.last_text() == "Break" {
            Answer::error(400, HOSTILE)
        } else {
            Answer::text(HOSTILE)
        }
    })
}

#[track_caller]
fn assert_inert(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text}");
    assert!(!text.contains("##["), "{text}");
    let commands = text.lines().filter(|line| line.trim_start().starts_with("::"));
    commands.for_each(|line| assert!(line.contains(" file=runlines.yaml,line="), "{line}"));
}

#[test]
fn hostile_text_stays_text_in_every_output() {
    let (project, _server) = hostile();
    let ran = project.run("run -v").exits(1);
    assert_inert(&ran.stderr);
    for format in ["console", "json", "junit", "github", "markdown", "prometheus"] {
        assert_inert(&project.run(&format!("report --format {format}")).exits(0).stdout);
    }
    assert_eq!(project.run("report --format json").json()["results"][0]["answer"], HOSTILE);

    let transcript = project.read(ran.run_dir().join("conversations/000001/transcript.md"));
    for markdown in
        [transcript, project.run("report").stdout, project.run("export -f md -o -").stdout]
    {
        assert_inert(&markdown);
        assert!(
            !["<script", "<b>", "![a]", "\n# Title"].iter().any(|active| markdown.contains(active)),
            "{markdown}"
        );
    }
    project.run("export --out rows.csv").exits(0);
    let rows: Vec<_> = csv::Reader::from_path(project.path("rows.csv"))
        .unwrap()
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(rows[1][3], format!("'{HOSTILE}"));
}

#[test]
fn junit_tells_failures_from_errors() {
    let (project, _server) = hostile();
    project.run("run -o out/report.xml").exits(1).run_dir();
    let text = project.read("out/report.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let counts = ["tests", "failures", "errors"]
        .map(|name| document.root_element().attribute(name).unwrap());
    assert_eq!(counts, ["4", "2", "1"]);
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let kinds: Vec<_> =
        cases.map(|case| case.first_element_child().unwrap().tag_name().name()).collect();
    assert_eq!(kinds, ["failure", "failure", "system-out", "error"]);
    assert!(
        document
            .descendants()
            .any(|node| node.text().is_some_and(|text| text.contains("<script>x</script> ]]>")))
    );
}

#[test]
fn github_gets_annotations_on_the_real_lines_and_json_stays_clean() {
    let (project, _server) = hostile();
    let project =
        project.with_env("GITHUB_ACTIONS", "true").with_env("GITHUB_STEP_SUMMARY", "summary.md");
    let ran = project
        .run("run --format github")
        .exits(1)
        .says("::error file=runlines.yaml,line=3::[CORRECTNESS] ");
    ran.says("::warning file=runlines.yaml,line=4::[COST] Hi: max_total_tokens")
        .says("line=5::[ERROR] Break");
    assert!(project.read("summary.md").contains("the agent failed"));
    assert_eq!(project.run("run --format json").tells("::error file=").json()["exit_code"], 1);
}

#[test]
fn json_has_the_contracts_keys_and_agentcis() {
    let (project, _server) = hostile();
    let report = project.run("run -n 2 --format json").exits(1).json();
    let summary = json!({"total": 4, "passed": 1, "failed": 2, "errors": 1, "warnings": 1, "flaky": 0,
        "trials": {"total": 8, "pass": 2, "fail": 4, "error": 2}});
    assert_eq!((&report["schema_version"], &report["summary"]), (&json!(1), &summary));
    assert_eq!(report["run_dir"].as_str(), project.last_run().unwrap().to_str());
    let slow = &report["results"][2];
    let seen = json!([
        slow["case"],
        slow["query"],
        slow["hard_fail"],
        slow["has_warnings"],
        slow["cost"]["status"],
        slow["path"]["status"],
        slow["trials"][1]["id"]
    ]);
    assert_eq!(seen, json!(["slow", "Hi", false, true, "warn", "skip", "000007"]));
    assert_eq!(report["results"][3]["trials"][0]["error_source"], "target");
    let stability = &report["stability"];
    assert!(
        (stability["pass_rate"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-9,
        "errors are in no rate"
    );
    assert_eq!(
        json!([stability["errors"], stability["verdict"], stability["queries"][2]["verdicts"]]),
        json!([2, "STABLE", [true, true]])
    );
    project
        .run("report --format prometheus")
        .says("agentci_total_tokens{query=\"Hi\",case=\"slow\"} 15\n");
}
