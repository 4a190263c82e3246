//! A resolved suite is stored with every run, so a credential may not be written in one.

use runlines_core::env::{ends_in_a_secret_word, is_distinctive, names_a_secret};

use crate::error::{Mark, Problem, Result};
use crate::yaml::{Kind, Node};

/// Looks at the keys of `node` that say how to reach something.
pub(super) fn refuse_literals(node: &Node) -> Result<()> {
    for settings in ["headers", "env"].iter().filter_map(|key| node.get(key)) {
        for (name, value) in settings.entries() {
            if is_credential(name.name(), value.text().unwrap_or_default()) {
                return Err(refusal(value.at, name.name()));
            }
        }
    }
    for key in ["body", "extra_body", "on_connect"] {
        node.get(key).map_or(Ok(()), |body| refuse_in_body(key, body))?;
    }
    if let Some(at) = node.get("args").and_then(credential_in_command) {
        return Err(refusal(at, "args"));
    }
    for key in ["url", "base_url"] {
        if node.get(key).and_then(Node::text).is_some_and(holds_credential) {
            return Err(refusal(node.at_key(key), key));
        }
    }
    for key in ["api_key_env", "base_url_env"] {
        let name = node.get(key).and_then(Node::text).unwrap_or_default();
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let problem = node
                .at_key(key)
                .problem(format!("`{key}` takes the bare name of a variable, not a value"));
            return Err(Problem {
                secret: true,
                ..problem.hint("write a name such as MY_AGENT_KEY, and set it in .env")
            });
        }
    }
    Ok(())
}

/// For a command whose arguments are not filled in by runlines.
pub(super) fn refuse_in_command(key: &str, command: &Node) -> Result<()> {
    let hint = "set a variable in .env or the environment, and let the program read it, or write \
                the command as one line with \"$NAME\" in it";
    credential_in_command(command).map_or(Ok(()), |at| Err(refusal(at, key).hint(hint)))
}

fn refuse_in_body(name: &str, value: &Node) -> Result<()> {
    if value.text().is_some_and(|text| is_credential_in_data(name, text)) {
        return Err(refusal(value.at, name));
    }
    if let Kind::List(items) = &value.kind {
        items.iter().try_for_each(|item| refuse_in_body(name, item))?;
    }
    value.entries().iter().try_for_each(|(name, field)| refuse_in_body(name.name(), field))
}

/// Knows `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE`, `Authorization: Bearer VALUE` and URLs.
fn credential_in_command(command: &Node) -> Option<Mark> {
    let mut name = "";
    for line in command.items() {
        for word in line.text().unwrap_or_default().split_whitespace() {
            let word = word.trim_matches(['"', '\'', '{', ',']);
            if ["Bearer", "Basic"].contains(&word) {
                continue;
            }
            let assigned = word.split_once('=').filter(|(name, _)| !name.contains(['/', '(']));
            let (named, value) = assigned.unwrap_or((name, word));
            let value = value.trim_start_matches(['"', '\'']);
            // A variable of the shell's, another option, or a file.
            let is_other =
                value.starts_with(['-', '/', '.', '~', '@']) || value.contains(['(', '[']);
            let is_variable = value.starts_with('$') && !value.starts_with("${");
            let is_named = !is_other
                && !is_variable
                && is_distinctive(value)
                && is_credential_in_data(named.trim_start_matches('-'), value);
            if is_named || (!word.contains('$') || word.contains("${")) && holds_credential(word) {
                return Some(line.at);
            }
            let is_name = assigned.is_none() && (word.starts_with('-') || word.ends_with(':'));
            name = if is_name { word } else { "" };
        }
    }
    None
}

fn is_credential(name: &str, value: &str) -> bool {
    let is_named = ends_in_a_secret_word(name) || (names_a_secret(name) && is_distinctive(value));
    (is_named && is_literal(value)) || holds_credential(value)
}

/// In data, a field called `key` or `auth` often contains a plain word.
fn is_credential_in_data(name: &str, value: &str) -> bool {
    let is_vague =
        ["key", "keys", "auth", "signature"].iter().any(|vague| name.eq_ignore_ascii_case(vague));
    let looks_random = is_distinctive(value) && value.contains(|c: char| c.is_ascii_digit());
    is_credential(if is_vague && !looks_random { "" } else { name }, value)
}

fn is_literal(value: &str) -> bool {
    match value.split_once("${") {
        Some((_, reference)) => {
            let default = reference.split('}').next().and_then(|inner| inner.split_once(":-"));
            default.is_some_and(|(_, default)| is_distinctive(default))
        }
        None => !value.contains("{{") && !["", "true", "false", "0", "1"].contains(&value),
    }
}

/// Whether it is a URL with a password, or a secret in its query.
fn holds_credential(url: &str) -> bool {
    let Some((_, rest)) = url.split_once("://").or(url.split_once('}')) else { return false };
    let authority = rest.split(['/', '?']).next().unwrap_or_default();
    let password = authority.rsplit_once('@').and_then(|(user, _)| user.split_once(':'));
    let query = rest.split_once('?').map_or("", |(_, query)| query);
    let mut parameters = query.split('&').filter_map(|pair| pair.split_once('='));
    password.is_some_and(|(_, password)| is_literal(password))
        || parameters.any(|(name, value)| is_credential(name, value))
}

fn refusal(at: Mark, name: &str) -> Problem {
    let problem =
        at.problem(format!("`{name}` contains a credential, which would be stored with every run"));
    Problem {
        secret: true,
        ..problem.hint("write ${NAME} in its place, and set NAME in .env or the environment")
    }
}
