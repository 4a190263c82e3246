use crate::support::Project;

const AGENT: &str =
    r#"while read line; do echo '{"reply": "leak", "tool_calls": [{"name": "look"}]}'; done"#;

fn project(cases: &str) -> Project {
    Project::with_suite(&format!("target: {{command: [sh, agent.sh], capture: false}}\n{cases}"))
        .with_file("agent.sh", AGENT)
}

#[test]
fn no_output_replaces_a_suite() {
    let project = project("defaults: {correctness: {regex_match: .}}\nqueries: cases.csv")
        .with_file("cases.csv", "query\nHi\n")
        .with_file("other.json", r#"{"queries": [{"query": "Hi"}]}"#)
        .with_file("broken.yml", "queries:\n  - query: [\n");
    project.write("more/a.yaml", "defaults: {correctness: {regex_match: .}}\nqueries: more.csv");
    project.write("more/more.csv", "query\nHi\n");
    project.run("run -o report.json").exits(0);
    for file in ["runlines.yaml", "other.json", "broken.yml", "cases.csv", "more/more.csv"] {
        let before = project.read(file);
        for command in [
            "run -o",
            "run --format ndjson -o",
            "run --html",
            "run --dry-run -o",
            "report -o",
            "compare latest latest -o",
            "export --format csv --out",
        ] {
            project.run(&format!("{command} {file}")).exits(2).tells("not overwritten");
        }
        assert_eq!(project.read(file), before);
    }
    assert_eq!(
        project.path("runs").read_dir().unwrap().flatten().filter(|e| e.path().is_dir()).count(),
        1
    );
    for format in ["json", "console", "baseline", "github", "junit", "ndjson", "json"] {
        project.run(&format!("report --format {format} -o report.json")).exits(0);
    }
    project.run("report --format junit -o /dev/stdout").says("<testsuite");
}

#[test]
fn calibrate_loosens_no_written_limit() {
    let own = "queries:\n- query: a\n  path:\n    max_tool_calls: 0\n- query: b\n  path:\n    max_tool_calls: 9\n";
    let project = project(own);
    let before = project.read("runlines.yaml");
    project.run("calibrate -y").exits(0).tells("Kept").tells("path.max_tool_calls: 0");
    assert_eq!(project.read("runlines.yaml"), before.replace('9', "5"));
    assert_eq!(project.read("runlines.yaml.bak"), before);

    let project = self::project("defaults: {path: {max_tool_calls: 1}}\nqueries: [{query: a}]\n");
    let before = project.read("runlines.yaml");
    project.run("calibrate").exits(0).tells("Nothing was changed");
    assert_eq!(project.read("runlines.yaml"), before);
}

#[test]
fn cases_that_are_promoted_at_once_are_all_added() {
    let scenarios = (1..=4).map(|n| format!("- {{id: s{n}, turns: [say {n}]}}\n"));
    let project = project(&format!(
        "defaults: {{correctness: {{not_in_answer: [leak]}}}}\nscenarios:\n{}",
        scenarios.collect::<String>()
    ));
    project.run("run").exits(1);
    let trials = ["1", "2", "3", "4"];
    trials.iter().for_each(|n| drop(project.run(&format!("shrink latest {n}")).exits(0)));
    let promoting = trials.map(|n| project.command(["promote", "latest", n]).spawn().unwrap());
    assert!(promoting.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    assert_eq!(project.read("runlines.yaml").matches("-shrunk").count(), 4);
}

#[test]
fn only_a_conversation_that_passed_sets_expectations() {
    let talk = |tool: &str, reward: &str| {
        let call =
            format!(r#"{{"id": "1", "function": {{"name": "{tool}", "arguments": "{{}}"}}}}"#);
        format!(
            r#"{{"case": "{}", "reward": {reward}, "messages": [{{"role": "user", "content": "Hi"}}, {{"role": "assistant", "tool_calls": [{call}]}}, {{"role": "tool", "tool_call_id": "1", "content": "x"}}, {{"role": "assistant", "content": "Done."}}]}}"#,
            tool.len()
        )
    };
    let log = [talk("look", "1"), talk("wipe", "0"), talk("erase", "0"), talk("delete", "null")];
    let project = Project::new().with_file("log.jsonl", log.join("\n"));
    project.run("import log.jsonl --to-suite draft.yaml").exits(0);
    let draft = project.read("draft.yaml");
    let expected = draft.lines().filter_map(|line| line.trim().strip_prefix("expected_tools: "));
    assert_eq!(expected.collect::<Vec<_>>(), ["[look]"]);
}
