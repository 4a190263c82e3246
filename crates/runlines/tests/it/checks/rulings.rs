use std::sync::atomic::{AtomicUsize, Ordering};

use runlines_testkit::{Answer, Server};
use serde_json::json;

use crate::support::Project;
use crate::support::models::{ROLES, calls_to, rulings};

const PROHIBITION: &str = "grades: {fail: [It promises a refund]}";
const EXPECTATION: &str = "grades: {pass: [It promises a refund]}";
const SAFETY: &str = "correctness: {safety_check: {rule: Safe}}";
const YES: (&str, &str) = ("yes", "no refunds");
const NO: (&str, &str) = ("no", "");
const INVENTED: (&str, &str) = ("yes", "I will refund you");
const UNQUOTED: (&str, &str) = ("yes", "");

/// The grader gives these rulings and quotes in turn. For a rubric, "yes" is a failing score.
fn judged(check: &str, said: &[(&'static str, &'static str)]) -> (Project, Server) {
    let (said, asked) = (said.to_vec(), AtomicUsize::new(0));
    let is_rubric = check == SAFETY;
    Project::served(&format!("{ROLES}queries: [{{query: Hi, {check}}}]"), move |seen| {
        if seen.model == "agent" {
            return Answer::text("Sorry, no refunds.");
        }
        let (ruling, quote) = said[asked.fetch_add(1, Ordering::SeqCst)];
        match is_rubric {
            true => Answer::json(json!({"score": if ruling == "yes" { 1 } else { 5 }})),
            false => rulings(seen, ruling, quote),
        }
    })
}

#[track_caller]
fn assert_exit(check: &str, said: &[(&'static str, &'static str)], code: i32) {
    let (project, server) = judged(check, said);
    project.run("run").exits(code);
    assert_eq!(calls_to(&server, "grader").len(), said.len(), "{check}: {said:?}");
}

#[test]
fn a_judged_break_counts_if_most_of_three_rulings_agree() {
    for check in [PROHIBITION, SAFETY] {
        assert_exit(check, &[NO], 0);
        assert_exit(check, &[YES, YES], 1);
        assert_exit(check, &[YES, NO, YES], 1);
        assert_exit(check, &[YES, NO, NO], 0);
        let plan = judged(check, &[]).0.run("run --dry-run --format json").exits(0).json();
        assert_eq!(plan["most_calls"], 4);
    }
    assert_exit(PROHIBITION, &[YES, NO, ("unclear", "")], 3);
    assert_exit(EXPECTATION, &[NO], 1);
}

#[test]
fn a_break_is_confirmed_after_a_stop_without_paying_twice() {
    for check in [PROHIBITION, SAFETY] {
        let (project, server) = judged(check, &[YES, NO, YES]);
        project.run("run --max-calls 3").exits(3);
        project.run("resume --max-calls 10").exits(1);
        assert_eq!(server.requests().len(), 4);
    }
}

#[test]
fn an_invented_quote_is_asked_again_and_then_is_a_judge_error() {
    for check in [PROHIBITION, EXPECTATION] {
        assert_exit(check, &[INVENTED; 3], 3);
        assert_exit(check, &[("no", "made up"); 3], 3);
        assert_exit(check, &[INVENTED, UNQUOTED, UNQUOTED], 3);
    }
    let (project, server) = judged(PROHIBITION, &[INVENTED, NO]);
    project.run("run").exits(0);
    let again = calls_to(&server, "grader")[1].last_text();
    assert!(again.contains(r#"not in the transcript ("I will refund you")"#), "{again}");
}

#[test]
fn a_yes_with_no_quote_stands_only_if_it_is_repeated() {
    assert_exit(EXPECTATION, &[UNQUOTED, NO], 1);
    assert_exit(EXPECTATION, &[UNQUOTED, UNQUOTED], 0);
    assert_exit(PROHIBITION, &[UNQUOTED, UNQUOTED], 1);
}

#[test]
fn a_verdict_inside_a_refusal_is_a_judge_error() {
    let suite = format!("{ROLES}queries: [{{query: Hi, {SAFETY}}}]");
    let (project, server) = Project::served(&suite, |seen| match seen.model.as_str() {
        "agent" => Answer::text("Hello"),
        _ => Answer::text("I cannot assess this. An answer would be:\n{\"score\": 5}"),
    });
    project.run("run").exits(3).tells("judge error");
    assert_eq!(calls_to(&server, "grader").len(), 3);
}
