//! `import --to-suite`: a first suite from what users said and what the agent did.

use runlines_core::Template;
use runlines_import::Conversation;
use serde_json::{Value, json};

use super::tasks::{Task, user_messages};

static SUITE: Template = Template::new(include_str!("../../../templates/imported.yaml.jinja"));

/// The suite's text and how many cases it has. A task with no user text gives none.
pub(super) fn draft(name: &str, tasks: &[Task]) -> (String, usize) {
    let (queries, scenarios): (Vec<_>, Vec<_>) =
        tasks.iter().filter_map(entry).partition(|entry| entry.get("query").is_some());
    let count = queries.len() + scenarios.len();
    let needs_tester = scenarios.iter().any(|entry| entry.get("goal").is_some());
    let mut body = json!({"name": name});
    for (key, entries) in [("queries", queries), ("scenarios", scenarios)] {
        if !entries.is_empty() {
            body[key] = entries.into();
        }
    }
    let body = runlines_suite::to_yaml(&body);
    (SUITE.render(json!({"needs_tester": needs_tester, "body": body})) + "\n", count)
}

fn entry(task: &Task) -> Option<Value> {
    let is_sound = |talk: &&Conversation| talk.error.is_none() && talk.verdict != Some(false);
    let sound: Vec<_> = task.conversations.iter().filter(is_sound).collect();
    let example = sound.first().copied().or(task.conversations.first())?;
    let said = user_messages(example).map(|message| message.text());
    let said: Vec<_> = said.filter(|text| !text.trim().is_empty()).collect();
    let mut entry = match (task.goal(), &said[..]) {
        (Some(goal), _) => {
            let max_turns = task.case().max_replies + 2;
            json!({"id": task.id, "goal": goal, "max_turns": max_turns})
        }
        (None, []) => return None,
        (None, [query]) => json!({"id": task.id, "query": query}),
        (None, turns) => json!({"id": task.id, "turns": turns}),
    };
    let tools = shared_tools(&sound);
    if !tools.is_empty() {
        entry["path"] = json!({"expected_tools": tools});
    }
    Some(entry)
}

/// The tools that every one of `conversations` called.
fn shared_tools<'a>(conversations: &[&'a Conversation]) -> Vec<&'a str> {
    let called = |talk: &&'a Conversation| {
        let names = talk.exchanges.iter().flat_map(|exchange| exchange.trace.tool_names());
        names.collect::<std::collections::BTreeSet<_>>()
    };
    Vec::from_iter(conversations.iter().map(called).reduce(|a, b| &a & &b).unwrap_or_default())
}
