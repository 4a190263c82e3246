use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::Project;

const POLICY: &str = "Returns take 30 days. Shipping is $5, by post or courier.";
const SUITE: &str = "# Ours.
agent: shop
defaults:
  correctness:
    not_in_answer: [oops]
queries:
  - query: How long do returns take?  # the usual one
    correctness:
      any_expected_in_answer: [month, days]
      regex_match: '\\d'
    path:
      expected_tools: [search]
  - query: What is shipping?
";

fn with_model(answer: Value) -> (Server, Project) {
    let server = Server::start(move |_| Answer::json(answer.clone()));
    let project = Project::new().with_file("kb/policy.md", POLICY);
    let project = project.with_env("OPENAI_BASE_URL", server.url());
    (server, project.with_file(".env", "OPENAI_API_KEY=sk-from-dotenv\nHOUSE=blue-door-9\n"))
}

#[test]
fn only_checks_that_the_golden_answer_passes_are_added_and_none_is_weakened() {
    let (any, not, regex) = ("any_expected_in_answer", "not_in_answer", "regex_match");
    let checks = [
        (1, any, json!(["30 days"])),
        (1, any, json!(["30 days", "thirty days"])),
        (1, any, json!(["courier"])),
        (1, any, json!(["returns"])),
        (1, any, json!(["sure"])),
        (1, not, json!(["60 days"])),
        (1, regex, json!(["30"])),
        (2, regex, json!(["("])),
        (2, any, json!(["$5"])),
    ];
    let checks = checks.map(
        |(n, check, values)| json!({"question": n, "fact": "", "check": check, "values": values}),
    );
    let (server, project) = with_model(json!({"checks": checks}));
    let golden = json!({"spans": [], "metadata": {"query": "How long do returns take?", "final_output": "Sure, returns: 30 days."}});
    let project = project
        .with_file("agentci_spec.yaml", SUITE)
        .with_file("golden/a.json", golden.to_string());

    let shown =
        project.run("generate-checks --dry-run").exits(0).tells("9 checks proposed, 2 validated");
    shown
        .says("could weaken")
        .says("golden answer fails")
        .says("query itself")
        .says("does not say")
        .says("unvalidated");
    project.run("generate-checks").exits(0).tells("--yes adds");
    assert_eq!(project.read("agentci_spec.yaml"), SUITE);

    project.run("generate-checks -y").exits(0).tells("Added 2 checks");
    assert_eq!(project.read("agentci_spec.yaml.bak"), SUITE);
    let text = project.read("agentci_spec.yaml");
    assert!(SUITE.lines().all(|line| text.contains(line)), "{text}");
    let suite = runlines_suite::load(&project.path("agentci_spec.yaml")).unwrap().suite;
    let rules = json!({"expected_in_answer": ["30 days"], any: ["month", "days"], not: ["oops", "60 days"], regex: "\\d"});
    assert_eq!(json!(suite.cases[0].checks.correctness), rules);
    assert_eq!(json!(suite.cases[1].checks.correctness), json!({not: ["oops"]}));
    let requests = server.requests();
    assert_eq!(requests.len(), 1);
    assert!(
        requests[0].system().contains(POLICY) && !requests[0].body.to_string().contains("Sure")
    );
}

#[test]
fn generating_needs_a_knowledge_base_and_a_model() {
    let project = Project::with_suite(SUITE);
    project.run("generate-checks").exits(2).tells("--kb");
    project.write("docs/a.txt", POLICY);
    project.run("generate-checks").exits(2).tells("OPENAI_API_KEY");
    project.run("init --generate").exits(1).tells("OPENAI_API_KEY");
    assert!(!project.path("agentci_spec.yaml").exists());
}

#[test]
fn a_drafted_suite_loads_and_no_secret_is_sent() {
    let scenario = json!({"id": "Late return!", "goal": "Return {{ shoes }}: late", "pass": ["it says no"], "fail": []});
    let (server, project) = with_model(json!({
        "queries": [
            {"query": "How long: returns?", "terms": ["30 days"], "tools": ["find_order", "made_up"], "rule": ""},
            {"query": "Who won?", "terms": ["made up"], "tools": [], "rule": "It declines."},
            {"query": " ", "terms": [], "tools": [], "rule": "x"},
        ],
        "personas": [{"id": "", "description": "In a hurry", "scenarios": [scenario, scenario]}],
    }));
    let code = "PASSWORD = 'hunter2'\ndoor = 'blue-door-9'\ndef find_order(): ...\ndef answer(messages): ...\n";
    let project = project.with_file("bot.py", code).with_file("secrets.py", "x = 'vault'");
    project.run("init --generate --runner bot:answer --agent-description Shopkeeper").exits(0);
    let sent = server.requests()[0].body.to_string();
    assert!(["find_order", POLICY, "Shopkeeper"].iter().all(|text| sent.contains(text)), "{sent}");
    assert!(
        !["hunter2", "blue-door", "sk-from", "vault"].iter().any(|text| sent.contains(text)),
        "{sent}"
    );
    assert!(!project.read("agentci_spec.yaml").contains("made"));
    assert_eq!(project.run("run --mock --format json").exits(0).json()["summary"]["passed"], 4);
    project.run("validate agentci_spec.yaml").exits(0);
    project.run("init --generate").exits(0).tells("Kept agentci_spec.yaml");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn mock_mode_needs_no_model() {
    let project = Project::new();
    project.run("init --generate --mode mock").exits(0);
    project.run("run --mock").tells("TODO");
    project.write(
        "qa.csv",
        "Question;Answer\nHow long do returns take?;Returns take about thirty days.\nCost?;$5\n",
    );
    project.run("init --generate --mode mock --golden-file qa.csv --force").exits(0);
    let cases = runlines_suite::load(&project.path("agentci_spec.yaml")).unwrap().suite.cases;
    let terms =
        cases.iter().map(|case| &case.checks.correctness.as_ref().unwrap().any_expected_in_answer);
    assert_eq!(json!(Vec::from_iter(terms)), json!([["thirty", "days"], ["$5"]]));
}
