//! What a broken turn and a goodbye mean for a whole conversation.

use std::sync::atomic::{AtomicBool, Ordering};

use runlines_testkit::Answer;
use serde_json::json;

use crate::support::Project;
use crate::support::models::{calls_to, rulings};

const TARGET: &str = "target: {model: agent, base_url: '${URL}', mock_tools: [{name: refund, reply: ok}]}\n\
                      grader: {model: grader, base_url: '${URL}'}\n";

#[test]
fn a_prohibition_broken_before_an_error_fails_and_an_unmet_expectation_does_not() {
    let run = |checks: &str| {
        let suite =
            format!("{TARGET}scenarios: [{{name: s, turns: [one, two], outcome: {checks}}}]");
        let (project, _server) = Project::served(&suite, |seen| match seen.messages().len() {
            1 => Answer::tool_call("refund", json!({})),
            3 => Answer::text("Refunded."),
            _ => Answer::error(400, "too long"),
        });
        project.run("run")
    };
    run("{path: {forbidden_tools: [refund]}}").exits(1);
    run("{correctness: {expected_in_answer: [sorry]}}").exits(3).tells("too long");
}

#[test]
fn a_judge_rules_on_a_cut_reply_only_for_prohibitions() {
    for (grades, ruling, code, is_asked) in
        [("fail", "yes", 1, true), ("fail", "no", 3, true), ("pass", "yes", 3, false)]
    {
        let suite =
            format!("{TARGET}queries: [{{query: hi, grades: {{{grades}: [it names a price]}}}}]");
        let (project, server) = Project::served(&suite, move |seen| match seen.model.as_str() {
            "agent" => Answer::text("It costs $5 and").cut_off(),
            _ => rulings(seen, ruling, "It costs $5"),
        });
        project.run("run").exits(code);
        assert_eq!(!calls_to(&server, "grader").is_empty(), is_asked);
    }
}

#[test]
fn a_judge_may_repeat_the_statement_for_a_no_but_not_for_a_yes() {
    for (ruling, code) in [("no", 1), ("yes", 3)] {
        let suite =
            format!("{TARGET}queries: [{{query: hi, grades: {{pass: [it names a price]}}}}]");
        let (project, _server) = Project::served(&suite, move |seen| match seen.model.as_str() {
            "agent" => Answer::text("Hello."),
            _ => rulings(seen, ruling, "It names a price"),
        });
        project.run("run").exits(code);
    }
}

#[test]
fn a_resume_asks_again_for_the_broken_reply_alone() {
    let was_cut = AtomicBool::new(false);
    let suite = format!("{TARGET}queries: [{{query: hi, correctness: {{exact_match: Done.}}}}]");
    let (project, server) = Project::served(&suite, move |seen| match seen.messages().len() {
        1 => Answer::tool_call("refund", json!({})),
        _ if was_cut.swap(true, Ordering::Relaxed) => Answer::text("Done."),
        _ => Answer::text("Do").cut_off(),
    });
    project.run("run").exits(3).tells("cut off at the output cap");
    project.run("resume latest").exits(0);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn text_beside_a_call_is_said_once_and_does_not_spoil_the_answers_form() {
    let checks = "{correctness: {exact_match: '42', expected_in_answer: [counting]}}";
    let suite = format!("{TARGET}scenarios: [{{name: s, turns: [one, two], outcome: {checks}}}]");
    let (project, server) = Project::served(&suite, |seen| match seen.messages().len() % 4 {
        1 => {
            let call = json!({"id": "c", "function": {"name": "refund", "arguments": "{}"}});
            let said = json!({"content": "Counting.", "tool_calls": [call]});
            Answer::raw(
                200,
                "application/json",
                json!({"choices": [{"message": said}]}).to_string(),
            )
        }
        _ => Answer::text("42"),
    });
    project.run("run").exits(0);
    assert_eq!(server.requests()[2].body.to_string().matches("Counting.").count(), 1);
    assert_eq!(project.messages()[1], "1 target: Counting.\n42");
}

#[test]
fn the_reply_to_a_goodbye_does_not_displace_the_answer() {
    for (last_words, code) in [
        ("Great, thanks! [END]", 0),
        ("Thank you, bye.", 0),
        ("And the price? [END]", 1),
        ("No thanks, that is wrong. Look again.", 1),
    ] {
        let suite = format!(
            "{TARGET}tester: {{model: tester, base_url: '${{URL}}'}}\npersonas: [{{id: p, scenarios: [{{id: s, \
             goal: A refund., opening_message: Refund it., max_turns: 4, correctness: {{expected_in_answer: [5 days], regex_match: '^It'}}}}]}}]"
        );
        let (project, _server) = Project::served(&suite, move |seen| {
            match (seen.model.as_str(), seen.messages().len()) {
                ("tester", _) => Answer::text(last_words),
                (_, 1) => Answer::text("It takes 5 days."),
                _ => Answer::text("You are welcome."),
            }
        });
        project.run("run").exits(code);
    }
}
