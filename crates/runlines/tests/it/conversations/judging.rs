use runlines_testkit::{Answer, Seen};
use serde_json::json;

use crate::support::Project;
use crate::support::models::{ROLES, calls_to, rulings, talks, talks_in_order, usual};

fn graded_by(suite: &str, grader: fn(&Seen) -> Answer) -> (Project, runlines_testkit::Server) {
    Project::served(suite, move |seen| {
        if seen.schema().is_some() && seen.model != "observer" { grader(seen) } else { usual(seen) }
    })
}

fn scored(correctness: &str) -> String {
    format!("{ROLES}queries: [{{id: q, query: Hi, correctness: {correctness}}}]")
}

#[test]
fn code_derives_the_verdict_and_the_summary_shows_the_evidence() {
    let suite = talks(1).replace("]}}", "], fail: [The agent is rude.]}}");
    let (project, server) = graded_by(&suite, |seen| rulings(seen, "yes", "Reply 4 to opener"));
    let ran = project
        .run("run")
        .exits(1)
        .tells("happened: The agent is rude.")
        .tells("quote: \"Reply 4 to opener\"");
    assert!(!ran.tells("conversations/000001/transcript.md").stderr.contains("Hidden criterion"));
    let schema = calls_to(&server, "grader")[0].schema().cloned().unwrap();
    assert_eq!(schema["required"], json!(["c1", "c2"]));
    assert_eq!(
        schema["properties"]["c1"]["properties"]["ruling"]["enum"],
        json!(["yes", "no", "unclear"])
    );

    let (project, _server) = graded_by(&talks(1), |seen| rulings(seen, "no", ""));
    project.run("run").exits(1).tells("not met: Hidden criterion.");
}

#[test]
fn a_garbage_judge_gives_errors_and_exit_3() {
    let (project, server) = graded_by(&talks_in_order(2), |_| Answer::text("It passes, I think."));
    let report = project.run("run --format json").exits(3).json();
    assert_eq!(report["summary"]["trials"], json!({"total": 2, "pass": 0, "fail": 0, "error": 2}));
    assert_eq!(report["results"][0]["trials"][0]["error_source"], "judge");
    assert_eq!(report["stability"]["pass_rate"], json!(null));
    let asked = calls_to(&server, "grader");
    assert_eq!(asked.len(), 6);
    assert!(asked[1].last_text().contains("could not be used"));
}

#[test]
fn what_is_not_a_clear_ruling_is_a_judge_error() {
    type Grader = fn(&Seen) -> Answer;
    let graders: [(Grader, &str); 5] = [
        (|seen| rulings(seen, "unclear", ""), "cannot tell"),
        (|seen| rulings(seen, "pass", ""), "must be one of"),
        (|_| Answer::json(json!({"result": "pass"})), "c1"),
        (|_| Answer::text(r#"<think>{"c1": {"ruling": "yes"}}</think>"#), "not one JSON object"),
        (|_| Answer::text(r#"{"c1": {"rul"#).cut_off(), "raise `grader.max_tokens`"),
    ];
    for (grader, message) in graders {
        let (project, _server) = graded_by(&talks(1), grader);
        project.run("run").exits(3).tells("judge error").tells(message);
    }
}

#[test]
fn a_failure_outranks_an_error() {
    let (project, _server) =
        graded_by(&talks(2), |seen| match seen.last_text().contains("Opener 1") {
            true => rulings(seen, "no", ""),
            false => Answer::error(400, "too long"),
        });
    project.run("run").exits(1).tells("1 failed, 1 incomplete");
}

#[test]
fn a_case_with_no_check_never_passes() {
    let (project, _server) = Project::served(&format!("{ROLES}queries: [{{query: Hi}}]"), usual);
    project.run("run").exits(3).tells("nothing was checked");
}

#[test]
fn a_real_target_with_criteria_needs_a_grader() {
    let suite = talks(1).replace("grader: {model: grader, base_url: '${URL}'}", "");
    let (project, server) = Project::served(&suite, usual);
    project.run("run").exits(2).tells("grader");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn the_threshold_decides_whatever_the_label() {
    let grader =
        |_: &Seen| Answer::json(json!({"score": 3, "label": "pass", "rationale": "So-so."}));
    let (project, _server) =
        graded_by(&scored("{llm_judge: [{rule: Kind, threshold: 1.0}]}"), grader);
    project.run("run").exits(1).tells("scored 3, needs 5").tells("So-so.");
    project.write("runlines.yaml", scored("{llm_judge: [{rule: Kind, threshold: 0.6}]}"));
    project.run("run").exits(0);
}

#[test]
fn the_judge_is_paid_only_if_code_passed() {
    let (project, server) =
        Project::served(&scored("{exact_match: other, llm_judge: [{rule: Kind}]}"), usual);
    project.run("run").exits(1);
    assert_eq!(calls_to(&server, "grader").len(), 0);
}

#[test]
fn each_member_of_an_ensemble_votes() {
    let suite = "agent: a\ntarget: {model: agent, system_prompt: s}\n\
                 judge_config: {ensemble: {enabled: true, models: [big, small, small]}}\n\
                 queries: [{query: Hi, correctness: {llm_judge: [{rule: Kind}]}}]";
    let (project, server) = Project::served(suite, |seen| match seen.model.as_str() {
        "agent" => usual(seen),
        model => {
            Answer::json(json!({"score": if model == "big" { 5 } else { 2 }, "rationale": ""}))
        }
    });
    let project =
        project.with_env("OPENAI_BASE_URL", server.url()).with_env("OPENAI_API_KEY", "none");
    project.run("run").exits(1).tells("1 of 3 judges pass it");
    assert_eq!(calls_to(&server, "small").len(), 2);
}

#[test]
fn reasoning_reaches_no_check() {
    let suite = scored("{exact_match: Fine., not_in_answer: [secret]}");
    let (project, _server) =
        Project::served(&suite, |_| Answer::text("<think>secret</think>Fine."));
    project.run("run").exits(0);
}

#[test]
fn per_turn_checks_name_the_reply() {
    let scenario =
        "{name: s, turns: [a, b, c], per_turn: {correctness: {not_in_answer: [Reply 4]}}}";
    let (project, _server) = Project::served(&format!("{ROLES}scenarios: [{scenario}]"), usual);
    project.run("simulate").exits(1).tells("reply 2, not_in_answer");
}
