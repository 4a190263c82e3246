//! The variables that a run sees, and the secrets among them.

mod secrets;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use secrets::{
    LostSecret, Restorer, Secrets, ends_in_a_secret_word, escape_markers, escape_unnamed_markers,
    is_distinctive, names_a_secret,
};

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

    /// Fills in every string of `json`.
    pub fn expand_json(&self, json: &Value) -> Result<Value, UnsetVariable> {
        crate::text::map_strings(json, &|text| self.expand(text).map(Value::from))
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
}
