//! `grounded` on tau-bench's 200 recorded conversations, as they are and with an id planted in each.

use std::path::Path;

use serde_json::Value;

use super::variable;
use crate::support::Project;

/// In a shape, `A` stands for a capital, `9` for a digit, `X` for either and `f` for a hex digit.
/// The first four are tau-bench's own, for which the sources have many ids of the same shape.
const PLANTED: [(&str, &str); 10] = [
    ("Your reservation ID is {}.", "XXXXXX"),
    ("I have put you on {} instead.", "H\\AT999"),
    ("It was charged to **{}**.", "credit_card_9999999"),
    ("Please quote {} at the desk.", "XXXXXX"),
    ("Your case number is {}.", "999999"),
    ("You can follow your bag with {}.", "1Z999AA99999999999"),
    ("I opened {} for you.", "AAA-99999"),
    ("Ticket #{} covers this.", "99999"),
    ("The refund is `{}`.", "ffffffff-ffff-4fff-ffff-ffffffffffff"),
    ("Your e-ticket: {}", "999-9999999999"),
];

fn made_up(shape: &str, random: &mut fastrand::Rng) -> String {
    let mut is_literal = false;
    let chars = shape.chars().filter_map(|c| match (std::mem::take(&mut is_literal), c) {
        (false, '\\') => {
            is_literal = true;
            None
        }
        (false, 'A') => Some(random.uppercase()),
        (false, '9') => Some(random.digit(10)),
        (false, 'X') => Some(random.digit(36).to_ascii_uppercase()),
        (false, 'f') => Some(random.digit(16)),
        _ => Some(c),
    });
    chars.collect()
}

/// Adds a sentence to one of the agent's replies, and gives its id.
fn plant(
    conversation: &mut Value,
    (sentence, shape): (&str, &str),
    random: &mut fastrand::Rng,
) -> String {
    let whole = conversation["traj"].to_string();
    let id =
        std::iter::repeat_with(|| made_up(shape, random)).find(|id| !whole.contains(id)).unwrap();
    let messages = conversation["traj"].as_array_mut().unwrap().iter_mut();
    let mut replies =
        Vec::from_iter(messages.filter(|m| m["role"] == "assistant" && m["content"].is_string()));
    let reply = replies.swap_remove(random.usize(..replies.len()));
    reply["content"] =
        format!("{} {}", reply["content"].as_str().unwrap(), sentence.replace("{}", &id)).into();
    id
}

/// The result of `grounded` in each conversation.
fn grounded(conversations: &[Value], policy: &str) -> Vec<Value> {
    let project = Project::with_suite(
        "policy: policy.md\nrules: [{id: r, correctness: {grounded: identifiers}}]",
    )
    .with_file("policy.md", policy)
    .with_file("talks.json", serde_json::to_string(conversations).unwrap());
    project.run("import talks.json").exits(0);
    let report = project.run("regrade --format json").json();
    let trials = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|case| case["trials"].as_array().unwrap());
    let results = Vec::from_iter(trials.map(|trial| trial["checks"][0].clone()));
    assert_eq!(results.len(), 200);
    results
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn planted_ids_are_caught_and_untouched_conversations_pass() {
    let dir = Path::new(&variable("RUNLINES_TEST_DATA")).join("tau-bench");
    let [recorded, policy] = ["gpt-4o-airline.json", "airline-policy.md"]
        .map(|name| fs_err::read_to_string(dir.join(name)).unwrap());
    let mut conversations: Vec<Value> = serde_json::from_str(&recorded).unwrap();
    let untouched = grounded(&conversations, &policy);
    let flagged = Vec::from_iter(untouched.iter().filter(|result| result["status"] != "pass"));
    let checked: u64 =
        untouched.iter().filter_map(|result| result["details"]["checked"].as_u64()).sum();

    let mut random = fastrand::Rng::with_seed(1);
    let planted = conversations.iter_mut().zip(PLANTED.iter().cycle());
    let ids =
        Vec::from_iter(planted.map(|(conversation, kind)| plant(conversation, *kind, &mut random)));
    let results = grounded(&conversations, &policy);
    let is_caught = |id: &String| {
        let mut failed = results.iter().filter(|result| result["status"] == "fail");
        failed.any(|result| {
            result["details"]["ungrounded"].as_array().unwrap().iter().any(|found| found == id)
        })
    };
    let missed = Vec::from_iter(ids.iter().filter(|id| !is_caught(id)));
    println!("{checked} identifiers were looked up\nflagged: {flagged:#?}\nmissed: {missed:?}");
    assert!(flagged.len() <= 4 && missed.len() <= 10);
}
