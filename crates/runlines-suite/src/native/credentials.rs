//! A resolved suite is stored with every run, so a credential may not be written in one.

use runlines_core::env::{Secrets, names_a_secret};

use crate::error::{Mark, Problem, Result};
use crate::yaml::Node;

/// Looks at the keys of `node` that say how to reach something.
pub(super) fn refuse_literals(node: &Node) -> Result<()> {
    let named = ["headers", "env"].iter().filter_map(|key| node.get(key)).flat_map(Node::entries);
    for (name, value) in named {
        let text = value.text().unwrap_or_default();
        if (names_a_secret(name.name()) && is_literal(text)) || holds_credential(text) {
            return Err(refusal(value.at, name.name()));
        }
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

fn is_literal(value: &str) -> bool {
    let looks_real = |default: &str| Secrets::new([default]).hide(default) != default;
    match value.split_once("${") {
        Some((_, reference)) => {
            let default = reference.split('}').next().and_then(|inner| inner.split_once(":-"));
            default.is_some_and(|(_, default)| looks_real(default))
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
        || parameters.any(|(name, value)| names_a_secret(name) && is_literal(value))
}

fn refusal(at: Mark, name: &str) -> Problem {
    let problem =
        at.problem(format!("`{name}` holds a credential, which would be stored with every run"));
    Problem {
        secret: true,
        ..problem.hint("write ${NAME} in its place, and set NAME in .env or the environment")
    }
}
