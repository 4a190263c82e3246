use super::shop;

const HEAD: &str = "
target: {conversation_runner: 'shop:answer'}
rules:
  - {id: own-order, path: {order: [verify before refund on order]}}
";

#[test]
fn a_finding_is_added_once_to_a_suite_with_anchors_and_changes_no_other_case() {
    let turns = "['Order A-17, code 4411.', Refund A-17., 'Where is A-52?']";
    for cases in [
        format!(
            "scenarios:\n  - &first\n    id: a\n    turns: {turns}\n  - <<: *first\n    id: b\n"
        ),
        format!("scenarios:\n  - id: a\n    turns: &turns {turns}\n  - id: b\n    turns: *turns\n"),
        format!(
            "scenarios: &all\n  - {{id: a, turns: {turns}}}\npersonas:\n  - id: p\n    scenarios: *all\n"
        ),
        format!(
            "personas:\n  - id: p\n    scenarios: &all\n      - {{id: a, turns: {turns}}}\nscenarios: *all\n"
        ),
        format!(
            "personas:\n  - &p\n    id: p\n    scenarios: [{{id: a, turns: {turns}}}]\n  - <<: *p\n    id: q"
        ),
    ] {
        let project = shop(&format!("{HEAD}{cases}"));
        project
            .run("explore --seed 1 --max-trials 40")
            .exits(1)
            .says("runlines promote explore own-order");
        project.run("promote explore own-order").exits(0).tells("found-own-order");
        project.run("promote --all").exits(0).tells("already has it");
        project.run("run").exits(1).tells("3 cases: 2 passed, 1 failed");
        project.with_env("FIXED", 1).run("run").exits(0);
    }
}

#[test]
fn a_finding_that_is_not_there_or_whose_rule_is_gone_is_refused() {
    let project = shop(super::SUITE);
    project.run("promote explore").exits(2).tells("nothing was explored");
    project.run("explore --seed 1 --max-trials 40").exits(1);
    project.run("promote explore other").exits(2).tells("but: own-order");
    project.write("runlines.yaml", super::SUITE.replace("own-order", "renamed"));
    project.run("promote").exits(2).tells("no rule `own-order`");
}

#[test]
fn in_a_copy_of_the_project_a_finding_goes_to_the_copy() {
    let (project, copy) = (shop(super::SUITE), shop(super::SUITE));
    project.run("explore --seed 1 --max-trials 40").exits(1);
    let folder = "runs/experiments/explore-runlines";
    let result = format!("{folder}/result.json");
    copy.write(&result, project.read(&result));
    copy.run(&format!("promote {folder} --all")).exits(0);
    assert!(copy.read("runlines.yaml").contains("found-own-order"));
    assert_eq!(project.read("runlines.yaml"), super::SUITE);
}
