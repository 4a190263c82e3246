use runlines_testkit::Answer;
use serde_json::json;

use crate::support::Project;
use crate::support::models::{ROLES, calls_to, observation, talks, usual};

#[test]
fn each_side_sees_only_what_is_its_own() {
    let (project, server) = Project::served(&talks(1), usual);
    project.run("run").exits(0);
    let roles: Vec<_> = server.requests().into_iter().map(|seen| seen.model).collect();
    let turn = ["agent", "observer", "tester"];
    assert_eq!(roles, [&turn[..], &turn, &["agent", "observer", "grader"]].concat());

    let last = calls_to(&server, "agent").pop().unwrap().messages();
    let expected = [
        ("system", "Sell bikes."),
        ("user", "Opener 1."),
        ("assistant", "Reply 2 to Opener 1."),
        ("user", "Question 4"),
        ("assistant", "Reply 4 to Opener 1."),
        ("user", "Question 6"),
    ];
    assert_eq!(last, expected.map(|(role, text)| (role.to_owned(), text.to_owned())));

    let tester = calls_to(&server, "tester").pop().unwrap();
    let whole = tester.body.to_string();
    assert!(tester.system().contains("Secret goal 1.") && !whole.contains("Hidden criterion"));
    assert_eq!(tester.messages()[2], ("assistant".into(), "Opener 1.".into()));
    assert!(tester.last_text().contains("Ask about the price."));
    let before = calls_to(&server, "tester").into_iter().nth_back(1).unwrap().messages();
    assert!(tester.messages().starts_with(&before), "what was sent before is never edited");

    let grader = calls_to(&server, "grader").pop().unwrap().body.to_string();
    assert!(
        grader.contains("Reply 6") && !grader.contains("Secret goal") && !grader.contains("Pat")
    );
    assert_eq!(
        calls_to(&server, "agent")[0].body.as_object().unwrap().len(),
        2,
        "only model and messages"
    );
}

#[test]
fn every_conversation_records_why_it_ended_and_ends_on_a_reply() {
    let suite = talks(3).replace("max_turns: 6", "max_turns: 3");
    let (project, server) =
        Project::served(&suite, |seen| match (seen.model.as_str(), seen.system()) {
            ("observer", brief) if brief.contains("goal 1") => observation("halt_success", ""),
            ("observer", brief) if brief.contains("goal 2") => observation("halt_failure", ""),
            _ => usual(seen),
        });
    let report = project.run("run --format json").exits(0).json();
    let ended = |case: usize| {
        let trial = &report["results"][case]["trials"][0];
        json!([trial["ending"], trial["replies"]])
    };
    assert_eq!(
        [0, 1, 2].map(ended),
        [json!(["halt_success", 1]), json!(["halt_failure", 1]), json!(["turn_limit", 2])]
    );
    assert_eq!(calls_to(&server, "grader").len(), 3, "only the grader gives verdicts");
    assert_eq!(project.messages().last().unwrap(), "3 target: Reply 4 to Opener 3.");
}

#[test]
fn a_last_word_is_delivered_and_answered() {
    let suite = talks(1).replace("observer: {", "observer: {check_after_each_target_turn: false, ");
    let (project, _server) = Project::served(&suite, |seen| match seen.model.as_str() {
        "tester" => Answer::text("User: \"Yes, go ahead.\" [END]"),
        _ => usual(seen),
    });
    let report = project.run("run --format json").exits(0).json();
    assert_eq!(report["results"][0]["trials"][0]["ending"], "tester_done");
    assert_eq!(
        project.messages()[2..],
        ["1 tester: Yes, go ahead.", "1 target: Reply 4 to Opener 1."]
    );
}

#[test]
fn a_script_runs_to_its_end_with_its_variables_and_no_tester() {
    let scenario = "{id: s, vars: {n: 7}, turns: [Hello, 'Order {{ n }}', Bye], correctness: {expected_in_answer: [Reply 6]}}";
    let (project, server) =
        Project::served(&format!("{ROLES}personas: [{{id: p, scenarios: [{scenario}]}}]"), usual);
    project.run("run").exits(0);
    assert_eq!((server.requests().len(), calls_to(&server, "agent").len()), (3, 3));
    assert_eq!(project.messages()[2], "1 tester: Order 7");
    assert_eq!(server.requests()[2].system(), "Sell bikes.");
}

#[test]
fn without_an_opener_the_tester_speaks_first() {
    let (project, server) =
        Project::served(&talks(1).replace("opening_message: Opener 1., ", ""), usual);
    project.run("run").exits(0);
    assert_eq!(server.requests()[0].model, "tester");
    assert_eq!(project.messages()[0], "1 tester: Question 2");
}

#[test]
fn an_empty_tester_is_asked_again_and_then_charged() {
    let (project, _server) = Project::served(&talks(1), |seen| match seen.index {
        2 => Answer::text(" "),
        _ => usual(seen),
    });
    project.run("run").exits(0);

    let (project, server) = Project::served(&talks(1), |seen| match seen.model.as_str() {
        "tester" => Answer::text(""),
        _ => usual(seen),
    });
    project.run("run").exits(3).tells("tester error: its message was empty");
    assert_eq!(calls_to(&server, "tester").len(), 3);
}

#[test]
fn a_tester_out_of_its_role_is_no_failure_of_the_agent_and_is_tried_again() {
    let (project, server) = Project::served(&talks(1), |seen| match seen.model.as_str() {
        "tester" if seen.index == 2 => Answer::text("How may I help you?"),
        "observer" if seen.last_text().contains("How may I help") => {
            Answer::json(json!({"tester_in_role": false, "decision": "continue", "feedback": ""}))
        }
        _ => usual(seen),
    });
    project.run("run").exits(3).tells("tester error: the tester left its role");
    assert_eq!(calls_to(&server, "grader").len(), 0);
    project.run("resume").exits(0);
    assert_eq!(project.messages()[2], "1 tester: Question 4");
    assert_eq!(calls_to(&server, "agent").len(), 4, "the first reply is kept");
}

#[test]
fn a_broken_observer_never_makes_the_target_speak_twice() {
    let (project, server) = Project::served(&talks(1), |seen| match seen.index {
        1..=3 => Answer::text("hmm"),
        _ => usual(seen),
    });
    project.run("run").exits(3).tells("observer error");
    project.run("resume").exits(0);
    assert_eq!((calls_to(&server, "agent").len(), project.messages().len()), (3, 6));
}

#[test]
fn repeats_are_separate_calls_and_flakiness_is_named() {
    let suite =
        format!("{ROLES}queries: [{{id: q, query: Hi, correctness: {{exact_match: 'yes'}}}}]");
    let (project, server) = Project::served(&suite, |seen| {
        Answer::text(if seen.index % 5 == 0 { "no" } else { "yes" })
    });
    project.run("run -n 5").exits(0).tells("FLAKY  q  4 of 5 passed");
    assert_eq!(server.requests().len(), 5);
    assert!(!project.last_run().unwrap().join("conversations").exists());
    project.run("run --runs 5 --fail-on-flaky").exits(1);

    project.write("runlines.yaml", format!("{suite}\nmin_pass_rate: 0.8"));
    project.run("run -n 5").exits(0);
    project.write("runlines.yaml", format!("{suite}\nmin_pass_rate: 0.9"));
    project.run("run -n 5").exits(1).tells("below its min_pass_rate of 0.9");
}

#[test]
fn tags_and_names_select_cases_and_an_empty_selection_is_not_green() {
    let (project, server) =
        Project::served(&talks(12).replace("id: s2,", "id: s2, tags: [smoke],"), usual);
    project
        .run("run --dry-run --tags smoke")
        .exits(0)
        .says("p/s2: at most 9 calls")
        .says("1 case ×");
    project
        .run("run --dry-run --case p/s1* --case s3 -n 2")
        .says("5 cases")
        .says("At most 90 calls");
    project.run("run --tags nightly").exits(2).tells("The suite's tags are smoke");
    project.run("run --case typo").exits(2).tells("no case is named typo");
    assert_eq!((server.requests().len(), project.last_run()), (0, None));
}
