//! Which parts of a variable's value are secret.

use std::ops::Range;

use super::names_a_secret;
use super::search::SHORTEST_PART;
use crate::env::Env;

#[derive(Clone, PartialEq)]
pub(super) struct Secret {
    pub(super) variable: Option<String>,
    /// Without the white space around it.
    pub(super) value: String,
    /// All of the value, or the password in a URL, say.
    pub(super) parts: Vec<Range<usize>>,
}

impl Secret {
    pub(super) fn unnamed(value: &str) -> Option<Self> {
        let value = value.trim();
        Self::of(None, value, whole(value))
    }

    /// A variable that is known to contain a credential. Of a URL, the address stays readable.
    pub(super) fn named(env: &Env, name: &str) -> Option<Self> {
        let value = env.get(name)?.trim();
        let mut parts = if is_url(value) { tokens_in_url(value) } else { whole(value) };
        parts.extend(embedded(value));
        Self::of(Some(name), value, parts)
    }

    /// Any variable, as far as its name or its value shows a credential.
    pub(super) fn evident(env: &Env, name: &str) -> Option<Self> {
        let value = env.get(name)?.trim();
        let points_elsewhere = || is_path(value) || env.get(value).is_some();
        let is_webhook = || is_url(value) && name.to_ascii_lowercase().contains("webhook");
        if (names_a_secret(name) && !points_elsewhere()) || is_webhook() {
            Self::named(env, name)
        } else {
            Self::of(Some(name), value, embedded(value).collect())
        }
    }

    fn of(variable: Option<&str>, value: &str, mut parts: Vec<Range<usize>>) -> Option<Self> {
        parts.retain(|part| is_distinctive(&value[part.clone()]));
        let variable = variable.map(Into::into);
        (!parts.is_empty()).then(|| Self { variable, value: value.into(), parts })
    }
}

/// False for a value such as `ollama` or `8080`, which ordinary text could contain by chance.
pub fn is_distinctive(value: &str) -> bool {
    let has = |kind: fn(char) -> bool| value.contains(kind);
    let has_inner_capital =
        has(char::is_lowercase) && value.chars().skip(1).any(char::is_uppercase);
    let shortest = match value.chars().all(char::is_alphabetic) {
        true if !has_inner_capital => 12,
        false if has(char::is_alphabetic) && has(char::is_numeric) => 6,
        _ => 8,
    };
    value.chars().count() >= shortest
}

fn place_of(part: &str, value: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - value.as_ptr().addr();
    start..start + part.len()
}

/// All of `value`, and what may be shown apart from the rest but is too short to be found as a
/// part of it: a line, what follows `Bearer`, or most of a password without its punctuation.
fn whole(value: &str) -> Vec<Range<usize>> {
    let after_scheme = ["Bearer ", "Basic ", "Token "].map(|scheme| value.strip_prefix(scheme));
    let words = value.split(|c: char| !c.is_alphanumeric());
    let most = words.filter(|word| {
        word.len() * 2 > value.len() && word.contains(char::is_numeric) && word.len() < value.len()
    });
    let apart = value.lines().chain(most).chain(after_scheme.into_iter().flatten()).map(str::trim);
    let apart = apart.filter(|part| part.len() < SHORTEST_PART && !part.starts_with("-----"));
    [value].into_iter().chain(apart).map(|part| place_of(part, value)).collect()
}

fn is_url(value: &str) -> bool {
    let is_scheme =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+:".contains(c));
    value.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

/// A key in base64 can start with a slash too, but it has capitals and no dot.
fn is_path(value: &str) -> bool {
    let starts_as_one = ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start));
    (starts_as_one && (value.contains('.') || !value.contains(char::is_uppercase)))
        || value.get(1..3) == Some(":\\")
}

/// The segments of the path and the values of the query that look random.
fn tokens_in_url(url: &str) -> Vec<Range<usize>> {
    let after_host = url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?']));
    let pieces = after_host.map_or("", |(_, rest)| rest).split(['/', '?', '&', '#']);
    let values = pieces.map(|piece| piece.split_once('=').map_or(piece, |(_, value)| value));
    let looks_random = |value: &&str| {
        value.len() >= 12 && value.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    values.filter(looks_random).map(|value| place_of(value, url)).collect()
}

/// Logins in addresses, and values under a secret's name in a query, a connection string, a list
/// of options or headers, or JSON.
fn embedded(value: &str) -> impl Iterator<Item = Range<usize>> {
    let is_go_dsn = value.contains("@tcp(") || value.contains("@unix(");
    let logins = value.split("://").skip(1).chain(is_go_dsn.then_some(value)).filter_map(login);
    let assigned = value.match_indices(['=', ':']).flat_map(|(at, _)| assigned(value, at));
    logins.chain(assigned).map(|part| place_of(part, value))
}

/// What the `=` or `:` at `at` assigns to a secret's name. A comma may end it or be part of it.
fn assigned(value: &str, at: usize) -> Vec<&str> {
    let (before, after) = (value[..at].trim_end_matches(['"', '\'']), &value[at + 1..]);
    let mut names = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    // In `auth:8080/v1`, the colon comes before a port.
    let is_assignment = value[at..].starts_with('=') || after.starts_with([' ', '"', '\'']);
    if !is_assignment || !names.next().is_some_and(names_a_secret) {
        return Vec::new();
    }
    let after = after.trim_start_matches(' ');
    let (text, ends) = match after.get(..1) {
        Some(quote @ ("\"" | "'")) => (&after[1..], [quote, quote]),
        _ => (after, ["&?; \n", "&?; \n,"]),
    };
    let schemes = ["Bearer ", "Bearer%20", "Basic ", "Basic%20", "Token "];
    let text = schemes.iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
    let mut texts =
        ends.map(|ends| text.split(|c| ends.contains(c)).next().unwrap_or_default()).to_vec();
    texts.dedup();
    texts.retain(|text| is_distinctive(text) && !is_path(text));
    texts
}

/// The password, or a token that stands in place of the user's name.
fn login(after_scheme: &str) -> Option<&str> {
    let (login, _) = after_scheme.split_whitespace().next()?.rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    // In `host:8080/users/@me` there is no login.
    let is_port =
        password.split_once(['/', '?']).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    match password {
        _ if user.contains(['/', '?']) || is_port => None,
        "" | "x-oauth-basic" => Some(user).filter(|user| user.len() >= 12),
        _ => Some(password),
    }
}
