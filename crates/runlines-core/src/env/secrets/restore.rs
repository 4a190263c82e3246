//! Turning stored text back into real text.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::marker::{self, Marker};
use crate::env::Env;
use crate::text::rewrite_strings;

/// Why stored text cannot be restored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LostSecret {
    #[error(
        "the stored text contains the value of {0}, which is not set; set it, or run the case again"
    )]
    Unset(String),
    #[error(
        "the stored text contains an earlier value of {0}; set it to that value, or run the case again"
    )]
    Changed(String),
    #[error(
        "the stored text contains `[secret]` in place of a value that cannot be restored; run the case again"
    )]
    Unnamed,
}

/// Fills in markers from the environment. A marker that cannot be filled in stays.
pub struct Restorer<'a> {
    env: &'a Env,
    /// Those whose values were filled in, and so must be hidden again.
    pub variables: BTreeSet<&'a str>,
    /// About the first marker that stayed. A bare `[secret]` is named only if no other did.
    pub lost: Option<LostSecret>,
}

impl<'a> Restorer<'a> {
    pub fn new(env: &'a Env) -> Self {
        Self { env, variables: BTreeSet::new(), lost: None }
    }

    pub fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        if !marker::may_be_in(text) {
            return Cow::Borrowed(text);
        }
        let filled =
            Marker::all_in(text).filter_map(|(at, marker)| Some((at, self.fill(&marker)?)));
        let unescaped = marker::escapes_in(text).map(|at| (at, String::new()));
        let mut changes: Vec<_> = filled.chain(unescaped).collect();
        changes.sort_by_key(|(at, _)| at.start);
        if text.contains(marker::UNNAMED) {
            self.lost.get_or_insert(LostSecret::Unnamed);
        }
        let (mut real, mut done) = (String::with_capacity(text.len()), 0);
        for (at, new) in changes {
            real.extend([&text[done..at.start], &new]);
            done = at.end;
        }
        Cow::Owned(real + &text[done..])
    }

    /// `stored` with all its text restored, or `None` if it has no marker.
    pub fn value<T: Serialize + DeserializeOwned>(
        &mut self,
        stored: &T,
    ) -> serde_json::Result<Option<T>> {
        if !marker::may_be_in(&serde_json::to_string(stored)?) {
            return Ok(None);
        }
        let mut json = serde_json::to_value(stored)?;
        rewrite_strings(&mut json, &mut |text| self.text(text));
        serde_json::from_str(&json.to_string()).map(Some)
    }

    fn fill(&mut self, marker: &Marker) -> Option<String> {
        let mut lost = LostSecret::Unset(marker.label.clone());
        let set = self.env.iter().filter(|(_, value)| !value.is_empty());
        for (name, value) in set.filter(|(name, _)| marker::label(name) == marker.label) {
            if let Some(text) = marker.text(value.trim()) {
                self.variables.insert(name);
                return Some(text);
            }
            lost = LostSecret::Changed(name.into());
        }
        if matches!(self.lost, None | Some(LostSecret::Unnamed)) {
            self.lost = Some(lost);
        }
        None
    }
}
