use serde_json::json;

use crate::support::Project;

const PAGE: &str = include_str!("../../../../../docs/fixing.md");

#[test]
fn the_docs_lead_from_a_failure_through_the_gate() {
    let project = Project::new();
    project.run("demo").exits(0);
    let case = PAGE.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let before = project.read("runlines-demo/runlines.yaml") + case;
    project.write("runlines-demo/runlines.yaml", &before);
    let step = |command: &str| {
        assert!(PAGE.contains(&format!("runlines {command}")), "the page lacks `{command}`");
        project.run(command)
    };
    let is_on_the_page = |shown: &str| {
        let steady = shown.lines().filter(|line| !line.contains("runlines-demo/runs/"));
        steady.for_each(|line| assert!(PAGE.contains(line), "the page lacks {line:?}"));
    };
    step("run runlines-demo").exits(1);

    let example = &step("diagnose").exits(0).json()["causes"][0]["example"];
    assert_eq!(json!([example["case"], example["turn"]]), json!(["switch-orders", 5]));
    is_on_the_page(&project.run("diagnose --format console").stdout);
    project.run("promote latest switch-orders").exits(2).tells("has not been shrunk");

    let shrunk = step("shrink").exits(0).says("Kept 3 of 5 turns, and 3 of 9 sentences.");
    is_on_the_page(&shrunk.stdout);
    is_on_the_page(&step("promote").exits(0).tells("switch-orders-shrunk").stdout);
    project.run("promote").exits(0).tells("already has it");
    assert!(project.read("runlines-demo/runlines.yaml").starts_with(before.trim_end()));
    step("run runlines-demo").exits(1).tells("FAIL   switch-orders-shrunk");

    project.write("runlines-demo/policy.yaml", "verify_each_order: true");
    step("run runlines-demo").exits(0).tells("5 cases: 5 passed");
}
