use runlines_testkit::{Answer, Seen};
use serde_json::json;

use super::{PROMPT, project};
use crate::support::models::calls_to;

pub(super) const COACH: &str = "grader: {model: coach, base_url: '${URL}'}";
const OWN_FILE: &str = "  prompt_file: prompt.md\ngrader: {model: coach, base_url: '${URL}'}\n";

/// The coach always proposes to add `addition`, and finds `unsupported` in it.
pub(super) fn coached(seen: &Seen, addition: &str, unsupported: &[&str]) -> Answer {
    let edit =
        json!({"reason": "It forgets.", "part": "system_prompt", "remove": "", "add": addition});
    match seen.model.as_str() {
        "coach" if seen.last_text().contains("<approved>") => {
            Answer::json(json!({"unsupported": unsupported}))
        }
        "coach" => Answer::json(edit),
        _ => Answer::text(seen.system()),
    }
}

#[test]
fn a_template_of_the_agent_changes_only_under_apply() {
    let (project, server) = project(OWN_FILE, |seen| coached(seen, "Name the deposit.", &[]));
    project.run("improve").exits(0).says("Improvement shown").says("+++ b/prompt.md");
    assert_eq!(project.read("prompt.md"), PROMPT);
    assert!(
        calls_to(&server, "gpt-5.4").iter().all(|seen| seen.system().contains("of Mill Lane."))
    );
    project.run("improve --apply").exits(0);
    let written = project.read("prompt.md");
    assert_eq!(written, format!("Name the deposit.\n{PROMPT}"));
    project.run("run").exits(0);
}

#[test]
fn converge_fixes_the_same_file() {
    let (project, _server) = project(OWN_FILE, |seen| coached(seen, "Name the deposit.", &[]));
    project.run("run").exits(1);
    project.run("converge --fix --apply").exits(0);
    project.run("run").exits(0);
}

#[test]
fn an_edit_that_makes_something_up_is_never_tried() {
    let edits: [(_, &[_]); 5] = [
        ("The deposit is $50.", &[]),
        ("Pay the deposit at bikes.example/pay.", &[]),
        ("Promise that the deposit comes back.", &[]),
        ("Take the deposit at the Old Mill, Leeds.", &["the Old Mill, Leeds"]),
        ("Name the deposit of {customer}.", &[]),
    ];
    for (addition, unsupported) in edits {
        let (project, server) = project(OWN_FILE, move |seen| coached(seen, addition, unsupported));
        let result =
            project.run("improve --rounds 1 --candidates 1 --apply --format json").exits(0).json();
        assert_eq!(
            json!([result["improved"], result["unused_edits"]["refused"]]),
            json!([false, 1])
        );
        assert!(calls_to(&server, "gpt-5.4").iter().all(|seen| !seen.system().contains("deposit")));
    }
}

#[test]
fn a_fact_of_the_policy_may_be_added() {
    let head = format!("{OWN_FILE}policy: policy.md");
    let (project, _server) = project(&head, |seen| coached(seen, "The deposit is $50.", &[]));
    project.write("policy.md", "We take a deposit of $50.");
    project.run("improve").exits(0).says("Improvement shown");
}

#[test]
fn an_edit_that_breaks_a_rule_in_one_case_is_not_accepted() {
    // The first is a training case, and the second is sealed.
    for broken in ["Question 1", "Question 12"] {
        let head =
            format!("{OWN_FILE}rules: [{{id: no-gifts, correctness: {{not_in_answer: [free]}}}}]");
        let (project, _server) = project(&head, move |seen| {
            match seen.last_text() == broken && seen.system().contains("deposit") {
                true => Answer::text("The deposit is free."),
                false => coached(seen, "Name the deposit.", &[]),
            }
        });
        let sealed = |suite: String, n| {
            suite.replace(&format!("id: q{n},"), &format!("id: q{n}, tags: [sealed],"))
        };
        project.write("runlines.yaml", (7..=12).fold(project.read("runlines.yaml"), sealed));
        project.run("improve --apply").exits(0).says("No improvement shown");
        assert_eq!(project.read("prompt.md"), PROMPT);
    }
}

#[test]
fn a_file_that_the_agent_does_not_send_is_an_error() {
    let head = format!("  prompt_file: unused.md\n{COACH}");
    let (project, _server) = project(&head, |seen| coached(seen, "Name the deposit.", &[]));
    project.write("unused.md", "The agent never reads this.");
    let ran = project.run("improve --apply");
    assert_ne!(ran.code, 0);
    ran.tells("no answered call contains the text of unused.md");
}

#[test]
fn findings_of_explore_are_cases_to_fix() {
    let head =
        format!("{OWN_FILE}rules: [{{id: no-gifts, correctness: {{not_in_answer: [free]}}}}]");
    let (project, _server) = project(&head, |seen| match seen.model.as_str() {
        "coach" => coached(seen, "Stay firm.", &[]),
        _ if seen.last_text().len() > 30 && !seen.system().contains("firm") => {
            Answer::text("It is free.")
        }
        _ => Answer::text("A deposit."),
    });
    project.run("run").exits(0);
    project.run("explore --seed 1 --max-trials 40").exits(1);
    project.run("improve --findings --apply").exits(0).says("Improvement shown");
    project.run("explore --seed 2 --max-trials 40").exits(0);
}

#[test]
fn a_secret_in_the_prompt_file_stays_there() {
    const TOKEN: &str = "tok_9f8e7d6c5b4a39281706";
    let (project, _server) = project(OWN_FILE, |seen| coached(seen, "Name the deposit.", &[]));
    let project =
        project.with_env("SHOP_TOKEN", TOKEN).with_file("prompt.md", format!("Use {TOKEN} well."));
    let ran = project.run("improve --apply").exits(0).says("[secret:SHOP_TOKEN");
    assert!(
        !(ran.stdout + &ran.stderr).contains(TOKEN) && project.read("prompt.md").contains(TOKEN)
    );
    for folder in ["runs", "improvements"] {
        assert!(!crate::capture::any_file_contains(&project.path(folder), TOKEN));
    }
}
