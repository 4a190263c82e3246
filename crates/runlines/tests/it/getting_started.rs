use crate::support::{Project, Ran};

#[test]
fn the_demo_finds_its_bug_and_passes_once_it_is_fixed() {
    let project = Project::new();
    let found = project.run("demo").exits(0).tells("3 cases: 3 passed").tells("BROKEN own-order");
    let readme = include_str!("../../../../README.md");
    for line in
        found.stderr.lines().filter(|line| line.starts_with("  user") || line.starts_with("BROKEN"))
    {
        assert!(readme.contains(line), "the README lacks {line:?}");
    }
    let step = |command: &str| {
        assert!(
            found.stderr.contains(&format!("runlines {command}")),
            "nobody suggests `{command}`"
        );
        project.run(command)
    };
    step("promote").exits(0).tells("found-own-order");
    step("run runlines-demo").exits(1);

    project.write("runlines-demo/policy.yaml", "verify_each_order: true");
    step("run runlines-demo").exits(0).tells("now passing: found-own-order");
    project.run("explore runlines-demo --max-trials 20").exits(0).says("No finding");
    project.run("status latest").says("completed: 4");
}

#[test]
fn the_starter_runs_offline_is_marked_as_fake_and_is_never_written_over() {
    let project = Project::new().with_file(".env.example", "mine");
    project.run("init").exits(0).tells("Kept .env.example");
    assert_eq!(project.read(".env.example"), "mine");
    project.run("validate examples/tester_vs_target.yaml").exits(0);
    project.run("doctor examples/tester_vs_target.yaml").exits(0).says("fake model");

    let ran = project.run("run examples/tester_vs_target.yaml").exits(0).tells("FAKE models");
    assert_eq!(
        project.read_json(ran.run_dir().join("conversations/000001/grade.json"))["result"],
        "pass"
    );
    assert_eq!(Some(ran.run_dir()), project.last_run());
    project.run("report").says("FAKE models");
    project.run("report --format junit").says("FAKE models");
}

#[test]
fn init_writes_a_suite_of_queries_a_workflow_and_a_hook() {
    let project = Project::new().with_file("agent.py", "def answer(query): return 'hello'");
    project.run("init --hook").exits(2).tells("git repository");
    std::fs::create_dir(project.path(".git")).unwrap();
    project.run("init --runner agent:answer --hook").exits(0);
    assert!(project.read(".github/workflows/agentci.yml").contains("suite: \"agentci_spec.yaml\""));
    assert!(project.read(".git/hooks/pre-push").starts_with("#!/bin/sh"));
    project.run("doctor").exits(0).says("agent:answer can be imported");
    project.run("test").exits(0);

    project.run("init --example --force").exits(0);
    project.run("test").exits(2).tells("names no agent");
    project.run("test --mock").exits(0).tells("MOCK run");
}

#[test]
fn doctor_names_a_missing_key_and_a_broken_runner() {
    let query = "queries: [{query: hi, correctness: {exact_match: hi}}]";
    let project =
        Project::with_suite(&format!("name: s\ntarget: {{model: 'openai:gpt-4o'}}\n{query}"));
    project.run("doctor").exits(1).says("OPENAI_API_KEY");
    project.run("run").exits(2).tells("OPENAI_API_KEY");
    assert_eq!(project.last_run(), None);

    let project = Project::with_suite(&format!("name: s\nrunner: gone:answer\n{query}"));
    project.run("validate").exits(0);
    project.run("doctor").exits(1).says("No module named 'gone'");
    project.run("run").exits(2).tells("No module named 'gone'");
}

#[test]
fn doctor_live_makes_one_call_for_each_role() {
    use runlines_testkit::{Answer, Server};
    let server = Server::start(|seen| match seen.model.as_str() {
        "agent" => Answer::text("OK"),
        _ => Answer::error(401, "bad key"),
    });
    let suite = "name: s\ntarget: {model: agent, base_url: '${URL}'}\ngrader: {model: judge, base_url: '${URL}'}\n\
                 queries: [{query: hi, correctness: {llm_judge: [{rule: polite}]}}]";
    let project = Project::with_suite(suite).with_env("URL", server.url());
    project.run("doctor").exits(0);
    assert_eq!(server.requests().len(), 0);
    project.run("doctor --live").exits(1).says("OK    target").says("FAIL  grader");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_bad_suite_is_shown_with_its_line() {
    let project = Project::with_suite("name: s\nqueries:\n  - query: hi\n    corectness: {}\n");
    project.run("validate").exits(1).tells("runlines.yaml:4").tells("correctness");
    let Ran { stdout, .. } = project.run("run --mock").exits(2).tells("runlines.yaml:4");
    assert_eq!(stdout, "");
}

#[test]
fn help_schema_and_completions_are_printed() {
    let project = Project::new();
    let short = project.run("--help").exits(0).says("Get started:").says("resume").stdout;
    assert!(short.lines().filter(|line| line.starts_with("  ")).count() <= 20, "{short}");
    assert!(!short.contains("calibrate") && short.contains("help --all"), "{short}");
    project.run("help --all").exits(0).says("resume").says("calibrate");
    project.run("help calibrate").exits(0).says("Usage:");
    project.run("run --help").exits(0).says("--max-cost");
    assert!(project.run("schema").exits(0).json()["properties"]["personas"].is_object());
    project.run("completions bash").exits(0).says("resume");
}

#[test]
fn mock_without_a_suite_runs_a_sample_that_shows_flakiness() {
    let report = Project::new().run("test --mock --runs 3 --format json").exits(0).json();
    assert_eq!(
        (&report["summary"]["total"], &report["stability"]["verdict"]),
        (&8.into(), &"FLAKY".into())
    );
    assert_eq!(report["fake_roles"][0], "target");
}
