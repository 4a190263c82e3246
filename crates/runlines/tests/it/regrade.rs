use crate::import::{outcomes, with_log};
use crate::support::Project;

#[test]
fn defaults_alone_judge_every_imported_conversation() {
    let checks = "defaults: {correctness: {not_in_answer: [five]}}";
    let project = with_log().with_file("checks.yaml", checks);
    project.run("import log.jsonl").exits(0);
    let report = project.run("regrade latest -c checks.yaml --format json").exits(1).json();
    assert_eq!(outcomes(&report), ["refunds: pass pass", "hours: fail", "crash: error"]);
    let resumed = project.run("resume --format json").exits(1).json();
    assert_eq!(resumed["results"][2]["trials"][0]["error"], "boom");
}

#[test]
fn cases_are_matched_by_id_and_then_by_query() {
    let suite = "
queries:
  - {id: refunds, query: Anything, correctness: {expected_in_answer: [never]}}
  - {id: other, query: 'About hours?', correctness: {expected_in_answer: [nine]}}";
    let project = with_log()
        .with_file("checks.yaml", suite)
        .with_file("foreign.yaml", "queries: [{query: Hi, correctness: {exact_match: Hi}}]")
        .with_file("judged.yaml", "defaults: {grades: {pass: [It is polite]}}");
    project.run("import log.jsonl").exits(0);
    project.run("regrade -c foreign.yaml").exits(2).tells("only `defaults`");
    project.run("regrade -c judged.yaml").exits(2).tells("--judge");
    let ran = project.run("regrade -c checks.yaml --format json").exits(0);
    let report = ran.tells("no such case: crash").json();
    assert_eq!(outcomes(&report), ["refunds: fail pass", "hours: pass"]);
}

#[test]
fn the_target_is_not_needed_and_its_spend_is_not_counted_again() {
    let suite = |target: &str, word: &str| {
        format!("{target}\nqueries: [{{query: Hi, correctness: {{not_in_answer: [{word}]}}}}]")
    };
    let project = Project::with_suite(&suite("target: {model: 'fake:target'}", "zebra"))
        .with_file("new.yaml", suite("runner: no_such_module:run", "e"));
    let before = project.run("run --format json").exits(0).json();
    assert_eq!(before["spend"]["total"]["calls"], 1);
    let after = project.run("regrade -c new.yaml --format json").exits(1).json();
    assert_eq!(after["spend"]["total"]["calls"], 0);
    assert_eq!(after["results"][0]["answer"], before["results"][0]["answer"]);
    assert_eq!(after["fake_roles"], before["fake_roles"]);
}
