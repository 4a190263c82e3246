//! `{{ name }}` in a case's texts. A value is filled in once, as text: it is never read as YAML, a
//! template, a pattern or a shell line.

use std::collections::BTreeMap;

use runlines_core::checks::Pattern;
use serde_json::Value;

use crate::error::{Mark, Result, choice_hint};
use crate::files::MAX_FILE_BYTES;
use crate::table::column_name;
use crate::yaml::{Kind, Node};

type Vars = BTreeMap<String, Value>;

/// Fills in a case's `vars`, and returns them.
pub(super) fn fill(case: &mut Node) -> Result<Vars> {
    let Some(written) = case.remove("vars") else { return Ok(Vars::new()) };
    let mut vars: Vars = written.read()?;
    for (name, value) in written.entries() {
        if let Some(text) = value.text().or(value.is_null().then_some("")) {
            vars.insert(name.name().to_owned(), text.into());
        }
    }
    if vars.is_empty() {
        return Ok(vars);
    }
    for key in ["setup", "verify", "teardown"] {
        if case.get(key).and_then(Node::text).is_some_and(|line| placeholder(line).is_some()) {
            let problem =
                case.at_key(key).problem("a variable in a shell line could be run as a command");
            return Err(problem.hint("write the command as a list: [./check.sh, \"{{ name }}\"]"));
        }
    }
    fill_node(case, &vars, false)?;
    Ok(vars)
}

/// The variables that a node's texts refer to.
pub(super) fn names_in(node: &Node) -> Vec<String> {
    match &node.kind {
        Kind::Null => Vec::new(),
        Kind::Scalar { text, .. } => {
            let found =
                std::iter::successors(placeholder(text), |(_, _, after)| placeholder(after));
            found.map(|(_, name, _)| name.to_owned()).collect()
        }
        Kind::List(items) => items.iter().flat_map(names_in).collect(),
        Kind::Map(entries) => entries.iter().flat_map(|(_, value)| names_in(value)).collect(),
    }
}

/// The text before the first placeholder, its name, and the text after it.
fn placeholder(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("{{").find_map(|(start, _)| {
        let inner = text[start + 2..].trim_start_matches(' ');
        let end = inner.find(|c: char| !c.is_alphanumeric() && !"_-. ".contains(c))?;
        let (name, after) = (inner[..end].trim_end(), inner[end..].strip_prefix("}}")?);
        (!name.is_empty())
            .then(|| (&text[..start], name.strip_prefix("vars.").unwrap_or(name), after))
    })
}

fn fill_node(node: &mut Node, vars: &Vars, is_pattern: bool) -> Result<()> {
    let has_pattern = node.get("type").and_then(Node::text) == Some("regex");
    match &node.kind {
        // A table's cells are data, not templates.
        _ if node.at.source != 0 && node.text().is_some() => {}
        Kind::Scalar { text, .. } if text.contains("{{") => {
            *node = Node::string(&fill_text(text, vars, is_pattern, node.at)?, node.at);
        }
        Kind::List(_) => {
            node.items_mut().iter_mut().try_for_each(|item| fill_node(item, vars, false))?
        }
        Kind::Map(_) => {
            for (key, value) in node.entries_mut().into_iter().flatten() {
                let is_pattern = ["regex_match", "regex", "says", "succeeded_if"]
                    .contains(&key.name())
                    || (has_pattern && key.name() == "value");
                fill_node(value, vars, is_pattern)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill_text(mut text: &str, vars: &Vars, is_pattern: bool, at: Mark) -> Result<String> {
    let mut filled = String::new();
    while let Some((before, name, after)) = placeholder(text) {
        let value = vars.get(name).or_else(|| vars.get(&column_name(name))).ok_or_else(|| {
            let known: Vec<_> = vars.keys().map(String::as_str).collect();
            at.problem(format!("this case has no variable `{name}`"))
                .hint(choice_hint(name, &known))
        })?;
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        filled.extend([
            before,
            &if is_pattern { Pattern::escape(&value) } else { value.as_str().into() },
        ]);
        if filled.len() > MAX_FILE_BYTES {
            return Err(
                at.problem("with its variables filled in, this text is over the limit for a file")
            );
        }
        text = after;
    }
    Ok(filled + text)
}
