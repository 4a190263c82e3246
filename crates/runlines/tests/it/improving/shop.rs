//! An agent that gives the deposit only when its instructions tell it to.

use runlines_testkit::{Answer, Seen};
use serde_json::json;

pub(super) const RULE: &str = "Always name the deposit.";

/// Four training cases and four sealed ones.
pub(super) fn suite(target_keys: &str) -> String {
    let query = |n| {
        let (word, tags) = if n <= 4 { ("Open", "[]") } else { ("Hidden", "[sealed]") };
        format!("  - {{id: q{n}, query: {word} question {n}, tags: {tags}}}\n")
    };
    format!(
        "# The shop.
target:
  model: agent
  base_url: ${{URL}}
  system_prompt: Rent bikes. # Short.
{target_keys}
grader: {{model: coach, base_url: '${{URL}}'}}
run: {{parallelism: 4}}
defaults:
  correctness: {{expected_in_answer: [deposit]}}
queries:
{}",
        (1..=8).map(query).collect::<String>()
    )
}

pub(super) fn edit(part: &str, remove: &str, add: &str) -> Answer {
    // The last key answers the question whether the edit makes something up.
    Answer::json(
        json!({"reason": "It forgets.", "part": part, "remove": remove, "add": add, "unsupported": []}),
    )
}

pub(super) fn reply(is_right: bool) -> Answer {
    Answer::text(if is_right { "There is a deposit." } else { "Enjoy the ride." })
}

/// The coach's first edit does nothing, and its second is the rule.
pub(super) fn learning(seen: &Seen) -> Answer {
    match seen.model.as_str() {
        "agent" => reply(seen.system().contains(RULE)),
        _ if seen.last_text().contains("Smile.") => edit("system_prompt", "", RULE),
        _ => edit("system_prompt", "", "Smile."),
    }
}
