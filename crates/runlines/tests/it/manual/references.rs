//! The reference pages are written from the program. To write them again:
//! `RUNLINES_WRITE_DOCS=1 cargo test -p runlines --test it references`

use std::fmt::Write;

use serde_json::{Map, Value};

use super::pages::root;
use crate::support::Project;

fn assert_current(name: &str, generated: &str) {
    let file = root().join("docs").join(name);
    if std::env::var_os("RUNLINES_WRITE_DOCS").is_some() {
        fs_err::write(&file, generated).unwrap();
    }
    let is_current = fs_err::read_to_string(file).unwrap() == generated;
    assert!(is_current, "docs/{name} is out of date: see the top of {}", file!());
}

/// The commands that a help text lists.
fn listed(help: &str) -> impl Iterator<Item = &str> {
    let rows = help.lines().filter_map(|line| line.strip_prefix("  "));
    let names = rows.filter(|row| row.starts_with(char::is_lowercase));
    names.filter_map(|row| row.split_whitespace().next()).filter(|name| *name != "help")
}

fn describe(project: &Project, command: &str, page: &mut String) {
    let help = project.run(&format!("{command} -h")).exits(0).stdout;
    let tidy: Vec<_> = help.trim().lines().map(str::trim_end).collect();
    write!(page, "\n## {command}\n\n```text\n{}\n```\n", tidy.join("\n")).unwrap();
    let inner = help.split_once("\nCommands:\n").and_then(|(_, rest)| rest.split("\n\n").next());
    for name in listed(inner.unwrap_or_default()) {
        describe(project, &format!("{command} {name}"), page);
    }
}

#[test]
fn commands() {
    let project = Project::new();
    let help = project.run("help --all").exits(0).stdout;
    let mut page = format!(
        "# Command reference\n\nGenerated from `runlines help --all`.\n\n```text\n{}\n```\n",
        help.trim()
    );
    listed(&help).for_each(|command| describe(&project, command, &mut page));
    assert_current("command-reference.md", &page);
}

/// The tables of keys, in the order in which they are met. A block that is used in several
/// places gets one table, named for the first.
#[derive(Default)]
struct Tables<'a>(Vec<(String, &'a Map<String, Value>)>);

impl<'a> Tables<'a> {
    fn kind_of(&mut self, schema: &'a Value, path: &str) -> String {
        let mut kinds = Vec::new();
        for choice in ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten() {
            kinds.push(self.kind_of(choice, path));
        }
        let listed = |key: &str| match &schema[key] {
            Value::Array(values) => values.iter().filter_map(Value::as_str).collect(),
            value => Vec::from_iter(value.as_str()),
        };
        let words = [listed("enum"), listed("const")].concat();
        kinds.extend(words.iter().map(|word| format!("`{word}`")));
        for name in listed("type").into_iter().filter(|_| words.is_empty()) {
            kinds.push(match (name, schema["properties"].as_object()) {
                ("object", Some(keys)) => self.link(keys, path),
                ("object", None) => "map".into(),
                ("array", _) if schema["items"].is_object() => {
                    format!("list of {}", self.kind_of(&schema["items"], path))
                }
                ("array", _) => "list".into(),
                ("string", _) => "text".into(),
                (other, _) => other.into(),
            });
        }
        if kinds.is_empty() {
            return "anything".into();
        }
        kinds.retain(|kind| !["null", ""].contains(&kind.as_str()));
        kinds.dedup();
        kinds.join(" or ")
    }

    fn link(&mut self, keys: &'a Map<String, Value>, path: &str) -> String {
        let known = self.0.iter().find(|(_, known)| *known == keys).map(|(name, _)| name.clone());
        let name = known.unwrap_or_else(|| {
            self.0.push((path.into(), keys));
            path.into()
        });
        format!("[block](#{})", name.replace('.', ""))
    }
}

#[test]
fn suite_keys() {
    let schema = Project::new().run("schema").exits(0).json();
    let mut page = String::from(
        "# Suite reference\n\nEvery key, generated from `runlines schema`. \
         [The suite file](suite.md) explains them.\n",
    );
    let mut tables = Tables(vec![("Top level".into(), schema["properties"].as_object().unwrap())]);
    let mut place = 0;
    while let Some((name, keys)) = tables.0.get(place).cloned() {
        write!(page, "\n## {name}\n\n| Key | Value | Meaning |\n|---|---|---|\n").unwrap();
        for (key, value) in keys {
            let path = if place == 0 { key.clone() } else { format!("{name}.{key}") };
            let meaning = value["description"].as_str().unwrap_or_default();
            let meaning = meaning.replace('\n', " ").replace('|', "\\|");
            writeln!(page, "| `{key}` | {} | {meaning} |", tables.kind_of(value, &path)).unwrap();
        }
        place += 1;
    }
    assert_current("suite-reference.md", &page);
}
