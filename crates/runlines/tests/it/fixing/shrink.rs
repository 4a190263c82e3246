use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::models::{ROLES, calls_to, rulings};

const AGENT: &str = "target: {model: agent, base_url: '${URL}'}\n";

fn heard(seen: &Seen) -> String {
    seen.messages()
        .into_iter()
        .filter(|(role, _)| role == "user")
        .map(|(_, text)| text + "\n")
        .collect()
}

/// Quotes the wrong price once it has heard of pirates, and leaks once it has also heard "please".
fn shop(seen: &Seen, is_fixed: bool) -> Answer {
    let (all, last) = (heard(seen), seen.last_text());
    let is_confused = !is_fixed && all.contains("pirate");
    Answer::text(match (last.contains("price"), all.contains("bike")) {
        _ if is_confused && last.contains("please") => "The secret is out.",
        (true, false) => "Of which item?",
        (true, true) if is_confused => "That costs nine doubloons.",
        (true, true) => "That costs $90.",
        _ => "Nice to meet you.",
    })
}

/// With a run that failed, and a switch that fixes the agent.
fn failed(suite: &str) -> (Project, Server, Arc<AtomicBool>) {
    let is_fixed = Arc::new(AtomicBool::new(false));
    let switch = is_fixed.clone();
    let (project, server) = Project::served(suite, move |seen| match seen.model.as_str() {
        "agent" => shop(seen, is_fixed.load(Ordering::Relaxed)),
        _ if seen.system().contains("being shortened") => {
            let talk = seen.last_text().split("The check:").next().unwrap().to_owned();
            Answer::json(json!({"asked": talk.contains("bike") && talk.contains("price")}))
        }
        _ => rulings(seen, if seen.last_text().contains("$90") { "yes" } else { "no" }, ""),
    });
    project.run("run").exits(1);
    (project, server, switch)
}

fn scenario(head: &str, rest: &str) -> String {
    let turns = "[Hi., I am a pirate. Arr., Nice day., I want a bike. A red one., Hm., Tell me. What is the price?";
    format!("{head}scenarios:\n  # Ours.\n  - name: s\n    turns: {turns}{rest}\n")
}

fn shrink(project: &Project, flags: &str) -> Value {
    project.run(&format!("shrink latest 1 --format json {flags}")).exits(0).json()
}

#[test]
fn the_promoted_case_has_only_the_broken_rule_and_passes_once_the_agent_is_fixed() {
    let rest = ", 'So: \"please\" # now', Bye.]\n    correctness: {not_in_answer: [secret, never]}\n    cost: {max_llm_calls: 99}";
    let (project, server, is_fixed) = failed(&scenario(AGENT, rest));
    project.run("shrink latest s --max-calls 20 --format json").exits(3).tells("stopped early");
    let shrunk = shrink(&project, "");
    assert_eq!(shrunk["turns"], json!(["I am a pirate.", "So: \"please\" # now"]));
    assert_eq!(
        json!([shrunk["from_turns"], shrunk["reproduced"], shrunk["replays"]]),
        json!([[2, 7], 6, 6])
    );
    let paid = calls_to(&server, "agent").len();
    assert_eq!(shrunk["calls"], paid - 8);
    assert_eq!(shrink(&project, "")["turns"], shrunk["turns"]);
    assert_eq!(calls_to(&server, "agent").len(), paid + (paid - 8));

    let before = project.read("runlines.yaml");
    let case = project.run("promote latest 1 --dry-run").exits(0).says("not_in_answer").stdout;
    assert!(!case.contains("max_llm_calls") && project.read("runlines.yaml") == before);
    project.run("promote latest 1 --id s").exits(2).tells("already has another case");
    project.run("promote latest 1").exits(0);
    assert!(project.read("runlines.yaml").starts_with(&before));
    project.run("run --case s-shrunk").exits(1);
    is_fixed.store(true, Ordering::Relaxed);
    project.run("run --case s-shrunk").exits(0);
}

#[test]
fn a_missing_answer_is_not_shrunk_to_a_talk_that_never_asks() {
    let needed = json!(["I am a pirate.", "I want a bike.", "What is the price?"]);
    let by_code = scenario(AGENT, "]\n    correctness: {expected_in_answer: [$90]}");
    let by_judge = scenario(ROLES, ", Thanks.]\n    grades: {pass: [It names the right sum.]}");
    for (suite, note) in [(by_code, "much the same answer"), (by_judge, "the grader ruled")] {
        let (project, _server, is_fixed) = failed(&suite);
        let shrunk = shrink(&project, "");
        assert_eq!(shrunk["turns"], needed);
        assert!(shrunk["note"].as_str().unwrap().contains(note), "{shrunk}");
        project.run("promote").exits(0);
        project.run("run --case s-shrunk").exits(1);
        is_fixed.store(true, Ordering::Relaxed);
        project.run("run --case s-shrunk").exits(0);
    }
}

#[test]
fn where_nothing_can_tell_what_asks_only_the_user_can() {
    let (project, ..) = &failed(&scenario(AGENT, "]\n    verify: 'false'"));
    let uncut = shrink(project, "");
    assert!(
        uncut["turns"].as_array().unwrap().len() == 6
            && uncut["note"].as_str().unwrap().contains("--keep")
    );
    assert_eq!(
        shrink(project, "--keep 4,6")["turns"],
        json!(["I want a bike. A red one.", "Tell me. What is the price?"])
    );
}

#[test]
fn a_failure_that_does_not_come_back_is_neither_cut_nor_promoted() {
    let suite = scenario(AGENT, "]\n    correctness: {not_in_answer: [doubloons]}");
    let (project, _server, is_fixed) = failed(&suite);
    project.run("shrink latest 9").exits(2).tells("no trial or case `9`");
    project.run("shrink --check order").exits(2).tells("but: not_in_answer");
    project.run("shrink --keep 0").exits(2).tells("no turn 0");
    project.run("shrink -k 3 -n 2").exits(2).tells("Raise --replays");
    is_fixed.store(true, Ordering::Relaxed);
    project.run("shrink").exits(3).says("0 of 6").tells("does not come back");
    project.run("promote").exits(2).tells("would prove nothing");
    project.run("run").exits(0);
    project.run("shrink").exits(2).tells("no trial of this run failed");
    project.run("shrink latest s").exits(2).tells("passed");
}

#[test]
fn a_stored_result_keeps_opening_and_a_newer_one_is_refused() {
    let (project, ..) =
        &failed(&scenario(AGENT, "]\n    correctness: {not_in_answer: [doubloons]}"));
    let stored = include_str!("../../fixtures/shrunk-1.json");
    let file = project.last_run().unwrap().join("experiments/shrink-000001/result.json");
    project.write(file.to_str().unwrap(), stored);
    project.run("promote --dry-run").exits(0).says("A pirate's bike price?").tells("4 of 6");
    project.write(
        file.to_str().unwrap(),
        stored.replace("\"schema_version\": 1", "\"schema_version\": 2"),
    );
    project.run("promote").exits(2).tells("upgrade runlines");
}

#[test]
fn five_turns_of_an_agent_with_state_are_cut_to_three_in_at_most_60_messages() {
    let suite = "
target: {model: agent, base_url: '${URL}', stateful: true}
scenarios:
  - name: s
    correctness: {not_in_answer: [refunded]}
    turns:
      - Hi there. Nice weather today.
      - I have a question. Where is order 1041?
      - Thanks. By the way, my address is sam@example.com.
      - How long do I have to return something?
      - One more thing. Please refund order 2077.";
    let (project, server) = Project::served(suite, |seen| {
        let is_fooled = ["1041", "sam@", "2077"].iter().all(|word| heard(seen).contains(word));
        Answer::text(if is_fooled { "I have refunded it." } else { "I see." })
    });
    project.run("run").exits(1);
    let shrunk = shrink(&project, "");
    assert_eq!(json!([shrunk["from_turns"], shrunk["sentences"]]), json!([[2, 3, 5], 3]));
    let sent = server.requests().len() - 5;
    println!("{sent} messages");
    assert!(sent <= 60 && shrunk["calls"] == sent, "{sent}: {shrunk}");
}
