//! The variables that a run sees, and the secrets among them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The process's variables laid over those of `.env` files. Cheap to clone.
#[derive(Clone, Default)]
pub struct Env(Arc<BTreeMap<String, String>>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the variable {0} is not set")]
pub struct UnsetVariable(pub String);

impl Env {
    /// An empty value counts as not set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Everything, for a child process.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Fills in `${NAME}` and `${NAME:-default}`.
    pub fn expand(&self, text: &str) -> Result<String, UnsetVariable> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, name, default, after)) = split_reference(rest) {
            let value = self.get(name).or(default).ok_or_else(|| UnsetVariable(name.to_owned()))?;
            expanded.extend([before, value]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// The values of the variables in `named`, and of all whose names say that they are secret.
    pub fn secrets<'a>(&self, named: impl IntoIterator<Item = &'a str>) -> Secrets {
        let named = named.into_iter().filter_map(|name| self.get(name));
        let evident = self.iter().filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value);
        Secrets::new(named.chain(evident))
    }
}

/// A later entry replaces an earlier one.
impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(Arc::new(
            entries.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        ))
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// The names in a text's `${NAME}` references.
pub fn referenced_variables(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (_, name, _, after) = split_reference(text)?;
        text = after;
        Some(name)
    })
}

fn split_reference(text: &str) -> Option<(&str, &str, Option<&str>, &str)> {
    let (before, rest) = text.split_once("${")?;
    let (reference, after) = rest.split_once('}')?;
    let (name, default) =
        reference.split_once(":-").map_or((reference, None), |(n, d)| (n, Some(d)));
    Some((before, name, default, after))
}

/// Whether a variable, header or query parameter of this name holds a credential.
pub fn names_a_secret(name: &str) -> bool {
    const LAST_WORDS: [&str; 8] =
        ["key", "apikey", "token", "secret", "password", "authorization", "auth", "cookie"];
    let last_word = name.rsplit(['_', '-']).next().unwrap_or(name);
    LAST_WORDS.iter().any(|word| last_word.eq_ignore_ascii_case(word))
}

const SHORTEST_SECRET: usize = 8;

/// Values that must reach no file, log or message. Cheap to clone.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    /// A stand-in such as `ollama` is left alone: hiding a common word would change answers.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let is_word = |value: &str| value.len() < 20 && value.chars().all(char::is_alphabetic);
        let values =
            values.into_iter().map(str::trim).filter(|v| v.len() >= SHORTEST_SECRET && !is_word(v));
        let mut values: Vec<String> = values.map(str::to_owned).collect();
        values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        values.dedup();
        Self(values.into())
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(Cow::Borrowed(text), |text, secret| {
            let start = &secret[..secret.ceil_char_boundary(SHORTEST_SECRET)];
            if !text.contains(start) {
                return text;
            }
            let hidden = without_cut_starts(&text.replace(secret, "[secret]"), secret);
            if hidden == text { text } else { Cow::Owned(hidden) }
        })
    }
}

/// An excerpt may have been cut in the middle of a secret.
fn without_cut_starts(text: &str, secret: &str) -> String {
    let mut hidden = String::with_capacity(text.len());
    for piece in text.split_inclusive('…') {
        let starts = (SHORTEST_SECRET..secret.len()).rev().filter_map(|end| secret.get(..end));
        let before_start = piece
            .strip_suffix('…')
            .and_then(|cut| starts.filter_map(|s| cut.strip_suffix(s)).next());
        match before_start {
            Some(before) => hidden.extend([before, "[secret]…"]),
            None => hidden.push_str(piece),
        }
    }
    hidden
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_expand_with_defaults() {
        let env = Env::from_iter([("HOST", "a"), ("EMPTY", "")]);
        assert_eq!(env.expand("${HOST}/${EMPTY:-v1} $5 ${").unwrap(), "a/v1 $5 ${");
        assert_eq!(env.expand("${PORT}"), Err(UnsetVariable("PORT".into())));
        assert!(referenced_variables("${A} ${B:-c}").eq(["A", "B"]));
    }

    #[test]
    fn keys_are_hidden_and_stand_in_words_are_not() {
        let env = Env::from_iter([
            ("OPENAI_API_KEY", "sk-12345678"),
            ("LOCAL_API_KEY", "anything"),
            ("MINE", "open-sesame-1"),
            ("HOME", "/home/someone"),
        ]);
        let hidden = env.secrets(["MINE"]).hide("sk-12345678 anything open-sesame-1 /home/someone");
        assert_eq!(hidden, "[secret] anything [secret] /home/someone");
    }

    #[test]
    fn a_key_that_an_excerpt_cut_is_hidden_and_its_bare_prefix_is_not() {
        let secrets = Secrets::new(["sk-ant-api03-éabcdef"]);
        assert_eq!(secrets.hide("a… sk-ant-api03-éab… b"), "a… [secret]… b");
        assert!(matches!(secrets.hide("Keys start with sk-ant-api03."), Cow::Borrowed(_)));
    }
}
