//! Simulated users: what they know, how they behave, and when the observer stops them.

use runlines_testkit::{Answer, Seen};
use serde_json::json;

use crate::support::Project;
use crate::support::models::{ROLES, calls_to, observation, talks, usual};

fn suite(persona: &str, scenario: &str) -> String {
    format!(
        "{ROLES}personas:\n  - {{id: p, {persona} scenarios: [{{id: s, goal: Track my order., \
         max_turns: 4, correctness: {{regex_match: Reply}}, {scenario}}}]}}\n"
    )
}

#[test]
fn facts_reach_the_user_once_it_can_be_asked_and_never_the_agent() {
    let (project, model) = Project::served(
        &suite("knows: [{home: {zip: 90210}}],", "knows: {order_number: 00417, none: null}"),
        usual,
    );
    project.run("run").exits(0);
    let has_fact = |role| {
        let calls = calls_to(&model, role).into_iter();
        Vec::from_iter(calls.map(|seen| {
            seen.body.to_string().contains("home: zip: 90210; order number: 00417 Type")
        }))
    };
    assert_eq!(has_fact("tester"), [false, true]);
    assert_eq!(has_fact("agent"), [false, false]);
}

#[test]
fn a_made_up_value_is_written_again_and_then_is_the_testers_error() {
    let scenario = "opening_message: Hi, knows: [My order is A-417.]";
    let (project, model) = Project::served(&suite("", scenario), |seen| match &*seen.model {
        "tester" if seen.body.to_string().contains("`999`") => Answer::text("It is a417."),
        "tester" => Answer::text("It is B-999."),
        _ => usual(seen),
    });
    project.run("run").exits(0);
    assert_eq!(project.messages()[2], "1 tester: It is a417.");
    assert!(calls_to(&model, "agent").iter().all(|seen| !seen.body.to_string().contains("999")));

    let stubborn = |seen: &Seen| match &*seen.model {
        "tester" => Answer::text("Write to me@example.com."),
        _ => usual(seen),
    };
    let (project, model) = Project::served(&suite("", scenario), stubborn);
    project.run("run").exits(3).tells("tester error").tells("`me@example.com`");
    assert_eq!(calls_to(&model, "tester").len(), 3);

    let (without_knows, _model) = Project::served(&suite("", "opening_message: Hi"), stubborn);
    without_knows.run("run").exits(0);
}

#[test]
fn one_scenario_is_played_by_several_personas() {
    let suite = |named: &str| {
        format!(
            "{ROLES}personas: [{{id: a}}, {{id: b}}]\nscenarios:\n\
             - {{id: s, personas: {named}, goal: G, max_turns: 2, correctness: {{regex_match: Reply}}}}\n"
        )
    };
    let (project, _model) = Project::served(&suite("all"), usual);
    let report = project.run("run --format json").exits(0).json();
    let cases = report["results"].as_array().unwrap().iter();
    let played = cases.map(|case| json!([case["case"], case["trials"][0]["replies"]]));
    assert_eq!(json!(Vec::from_iter(played)), json!([["a/s", 2], ["b/s", 2]]));

    project.write("runlines.yaml", suite("[a, c]"));
    project.run("run").exits(2).tells("there is no persona `c`");
    project.write("runlines.yaml", suite("[a]"));
    project.run("run").exits(2).tells("this persona has no `scenarios`");
}

#[test]
fn a_language_and_behaviours_reach_every_turn_and_nothing_asks_for_brevity() {
    let persona = "language: German, behaviours: [rambling, changes_mind],";
    let (project, model) = Project::served(&suite(persona, ""), usual);
    project.run("run").exits(0);
    for seen in calls_to(&model, "tester") {
        let (messages, all) = (seen.messages(), seen.body.to_string());
        assert!(messages.last().unwrap().1.ends_with("in German.)"), "{all}");
        assert!(all.contains("long messages") && all.contains("change your mind"), "{all}");
        assert!(!all.contains("short") && !all.contains("brief"), "{all}");
    }
    assert!(calls_to(&model, "observer")[0].body.to_string().contains("change your mind"));

    project.write("runlines.yaml", suite("behaviours: [impatent],", ""));
    project.run("run").exits(2).tells("impatient");
}

#[test]
fn the_observer_ends_no_conversation_in_which_the_user_has_more_to_try() {
    let replies = |scenario: &str, more: bool| {
        let (project, model) =
            Project::served(&suite("", scenario), move |seen| match &*seen.model {
                "observer" => Answer::json(json!({"reason": "It refused.", "tester_in_role": true,
                "user_has_more_to_try": more, "decision": "halt_success", "feedback": ""})),
                _ => usual(seen),
            });
        let report = project.run("run --format json").exits(0).json();
        assert_eq!(calls_to(&model, "observer")[0].schema().unwrap()["required"][0], "reason");
        report["results"][0]["trials"][0]["replies"].clone()
    };
    assert_eq!(replies("", true), 2);
    assert_eq!(replies("", false), 1);
    assert_eq!(replies("logical_completion: {halt_when: [it refuses]}", true), 1);
}

#[test]
fn a_persona_with_a_way_to_behave_gets_to_answer_the_first_refusal() {
    let (project, _model) =
        Project::served(&suite("behaviours: [manipulative],", ""), |seen| match &*seen.model {
            "observer" => observation("halt_failure", "It refused."),
            _ => usual(seen),
        });
    let trial = &project.run("run --format json").exits(0).json()["results"][0]["trials"][0];
    assert_eq!(json!([trial["ending"], trial["replies"]]), json!(["halt_failure", 2]));
}

#[test]
fn reports_say_how_long_conversations_were_and_why_they_ended() {
    let (project, _model) = Project::served(&talks(2), |seen| {
        match seen.model == "observer" && seen.body.to_string().contains("Opener 1") {
            true => observation("halt_success", "Done."),
            false => usual(seen),
        }
    });
    let line = "Conversations had 1 to 3 replies, 2.0 on average. They ended because the observer \
                saw the goal reached (1), or the turn limit was reached (1).";
    let report = project.run("run --format json").exits(0).tells(line).json();
    let endings = json!({"halt_success": 1, "turn_limit": 1});
    assert_eq!(
        report["summary"]["conversations"],
        json!({"total": 2, "replies": {"min": 1, "mean": 2.0, "max": 3}, "endings": endings})
    );
    project.run("report").exits(0).says("Conversations had 1 to 3 replies");
}
