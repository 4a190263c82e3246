//! `import --to-suite`: a first suite from what users said and what the agent did.

use std::collections::BTreeSet;
use std::io;

use runlines_core::Template;
use runlines_import::{Conversation, Task, Tasks};
use serde_json::{Value, json};

static SUITE: Template = Template::new(include_str!("../../templates/imported.yaml.jinja"));

/// The suite's text and how many cases it has. A task with no user text gives none.
pub(super) fn draft(name: &str, tasks: &Tasks) -> io::Result<(String, usize)> {
    let entries: Vec<_> = tasks.iter().map(entry).collect::<io::Result<_>>()?;
    let (queries, scenarios): (Vec<_>, Vec<_>) =
        entries.into_iter().flatten().partition(|entry| entry.get("query").is_some());
    let count = queries.len() + scenarios.len();
    let needs_tester = scenarios.iter().any(|entry| entry.get("goal").is_some());
    let mut body = json!({"name": name});
    for (key, entries) in [("queries", queries), ("scenarios", scenarios)] {
        if !entries.is_empty() {
            body[key] = entries.into();
        }
    }
    let body = runlines_suite::to_yaml(&body);
    let tester_model = runlines_core::suite::DefaultModels::OPENAI.small;
    let values = json!({"needs_tester": needs_tester, "tester_model": tester_model, "body": body});
    Ok((SUITE.render(values) + "\n", count))
}

fn entry(task: Task) -> io::Result<Option<Value>> {
    // The example is the first conversation that passed, and the tools are shared by all such.
    let (mut example, mut tools) = (None, None::<BTreeSet<String>>);
    for talk in task.conversations() {
        let talk = talk?;
        // One with no verdict may be the very failure that it was imported for.
        let is_sound = talk.error.is_none() && talk.verdict == Some(true);
        let is_example = example.is_none() || (is_sound && tools.is_none());
        if is_sound {
            tools = tools.into_iter().chain([called(&talk)]).reduce(|a, b| &a & &b);
        }
        if is_example {
            example = Some(talk);
        }
    }
    let said = example.iter().flat_map(Conversation::user_messages).map(|message| message.text());
    let said: Vec<_> = said.filter(|text| !text.trim().is_empty()).collect();
    let mut entry = match (task.goal()?, &said[..]) {
        (Some(goal), _) => {
            json!({"id": task.id(), "goal": goal, "max_turns": task.most_replies() + 2})
        }
        (None, []) => return Ok(None),
        (None, [query]) => json!({"id": task.id(), "query": query}),
        (None, turns) => json!({"id": task.id(), "turns": turns}),
    };
    if let Some(tools) = tools.filter(|tools| !tools.is_empty()) {
        entry["path"] = json!({"expected_tools": tools});
    }
    Ok(Some(entry))
}

fn called(talk: &Conversation) -> BTreeSet<String> {
    let names = talk.exchanges.iter().flat_map(|exchange| exchange.trace.tool_names());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
