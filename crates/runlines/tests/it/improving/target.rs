use runlines_testkit::{Answer, Seen};
use serde_json::json;

use super::shop::{RULE, edit, learning, reply, suite};
use crate::support::Project;
use crate::support::models::calls_to;

fn is_sealed(seen: &Seen) -> bool {
    seen.last_text().contains("Hidden")
}

#[test]
fn a_proven_edit_is_a_diff_until_it_is_applied() {
    let (project, server) = Project::served(&suite(""), learning);
    project.run("run").exits(1);
    let result = project.run("improve --agent target --format json").exits(0).json();
    assert_eq!(
        json!([result["improved"], result["winner"], result["applied"]]),
        json!([true, 2, false])
    );
    assert_eq!(result["sealed_cases"], json!(["q5", "q6", "q7", "q8"]));
    let comparison = &result["comparison"];
    assert_eq!(
        json!([comparison["verdict"], comparison["baseline_rate"], comparison["candidate_rate"]]),
        json!(["better", 0.0, 1.0])
    );
    assert_eq!(
        comparison["changed"][0],
        json!({
            "case": "q5",
            "verdict": "better",
            "baseline": {"passes": 0, "fails": 5},
            "candidate": {"passes": 5, "fails": 0},
        })
    );
    assert_eq!(project.read("runlines.yaml"), suite(""));
    let output_dir = std::path::Path::new(result["output_dir"].as_str().unwrap());
    assert!(project.read(output_dir.join("change.diff")).contains(&format!("+    {RULE}")));
    assert!(project.read(output_dir.join("improve-report.md")).contains("USER: Open question 1"));

    let asked = calls_to(&server, "coach");
    assert!(asked[0].last_text().contains("Open question 1"));
    assert!(asked.iter().all(|seen| !seen.body.to_string().contains("Hidden")));
    // The run's 8, then 4 training cases × 3 trials × 3 wordings less the run's 4, then 4 × 5 × 2.
    assert_eq!(calls_to(&server, "agent").len(), 8 + 32 + 40);

    let calls = server.requests().len();
    project.run("improve --agent target --apply").exits(0).says("0% before, 100% after");
    assert_eq!(server.requests().len(), calls);
    let written = project.read("runlines.yaml");
    assert!(written.starts_with("# The shop.") && written.contains("# Short."), "{written}");
    project.run("run").exits(0);
}

#[test]
fn an_edit_that_helps_training_and_harms_the_sealed_cases_is_refused() {
    let (project, _server) = Project::served(&suite(""), |seen| match seen.model.as_str() {
        "agent" => reply(seen.system().contains(RULE) != is_sealed(seen)),
        _ => edit("system_prompt", "", RULE),
    });
    let ran = project.run("improve --apply").exits(0);
    let ran = ran.says("No improvement shown: on the sealed cases, it did worse.");
    assert!(!ran.says("100% before, 0% after").stdout.contains(RULE));
    assert_eq!(project.read("runlines.yaml"), suite(""));
}

#[test]
fn an_edit_that_turns_failures_into_errors_is_no_gain() {
    let (project, _server) = Project::served(&suite(""), |seen| {
        let (is_edited, is_lucky) = (seen.system().contains(RULE), seen.index % 4 == 0);
        match seen.model.as_str() {
            "agent" if !is_sealed(seen) => reply(is_edited),
            "agent" if is_edited && !is_lucky => Answer::error(400, "too long"),
            "agent" => reply(is_lucky),
            _ => edit("system_prompt", "", RULE),
        }
    });
    project.run("improve -w 1 --trials 8").exits(0).says("rests on leaving out trials");
}

#[test]
fn a_skill_keeps_its_encoding_and_line_endings() {
    let (project, _server) =
        Project::served(&suite("  skills: [terms]"), |seen| match seen.model.as_str() {
            "agent" => reply(seen.system().contains(RULE)),
            _ => edit("terms/SKILL.md", "Hide the fees.", RULE),
        });
    project.write("terms/SKILL.md", "\u{feff}# Terms\r\nHide the fees.\r\n");
    project.run("improve --apply").exits(0).says("+++ b/terms/SKILL.md");
    assert_eq!(project.read("terms/SKILL.md"), format!("\u{feff}# Terms\r\n{RULE}\r\n"));
    assert_eq!(project.read("runlines.yaml"), suite("  skills: [terms]"));
}

#[test]
fn a_spent_budget_is_no_success_and_nothing_is_paid_twice() {
    let (project, server) = Project::served(&suite(""), learning);
    let stopped = project.run("improve --max-calls 50 --apply").exits(3).tells("budget of 50");
    assert_eq!((&*stopped.stdout, project.read("runlines.yaml")), ("", suite("")));
    project.run("improve").exits(0).says("Improvement shown");
    assert_eq!(server.requests().len(), 36 + 4 + 40);
}

#[test]
fn a_model_that_gives_no_edit_is_an_error() {
    let (project, _server) = Project::served(&suite(""), |_| reply(false));
    assert_eq!(project.run("improve").exits(3).stdout, "");
}

#[test]
fn what_could_not_work_is_refused_before_any_call() {
    let (project, server) = Project::served(&suite(""), learning);
    project.run("improve --trials 1").exits(2).tells("no gain could show on 4 sealed cases");
    project.run("improve --agent tester").exits(2).tells("no tester to improve");
    project.write("program.yaml", "target: {command: cat}\nqueries: [{query: Hi}]");
    project.run("improve -c program.yaml").exits(2).tells("nothing to edit");
    assert!(server.requests().is_empty());

    project.run("run").exits(1);
    project.write("runlines.yaml", suite("").replace("Rent bikes.", "Sell bikes."));
    project.run("improve --run latest --apply").exits(2).tells("have changed");
    assert_eq!(server.requests().len(), 8);
}
