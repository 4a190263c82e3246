//! Hiding secrets in text that is stored or shown, and restoring them from the environment.

mod marker;
mod names;
mod restore;
mod search;
mod sources;
mod spelling;
mod stream;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use marker::{escape_markers, escape_unnamed_markers};
pub use names::{ends_in_a_secret_word, names_a_secret};
pub use restore::{LostSecret, Restorer};
pub use sources::is_distinctive;

use super::Env;
use search::Search;
use sources::Secret;

/// Values that must reach no file, log or message. Cheap to clone.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Known>);

#[derive(Default)]
struct Known {
    secrets: Vec<Secret>,
    search: Search,
}

impl Env {
    /// The secrets in the variables of `named`, and those that any variable's name or value shows.
    pub fn secrets<'a>(&self, named: impl IntoIterator<Item = &'a str>) -> Secrets {
        let evident = self.iter().filter_map(|(name, _)| Secret::evident(self, name));
        let named = named.into_iter().filter_map(|name| Secret::named(self, name));
        Secrets::of(named.chain(evident).collect())
    }
}

impl Secrets {
    /// Values of no variable. Each is hidden as `[secret]`, which cannot be restored.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of(values.into_iter().filter_map(Secret::unnamed).collect())
    }

    fn of(secrets: Vec<Secret>) -> Self {
        Self(Arc::new(Known { search: Search::new(&secrets), secrets }))
    }

    /// These, and the secrets in the variables of `named`.
    pub fn including<'a>(&self, env: &Env, named: impl IntoIterator<Item = &'a str>) -> Self {
        let named = named.into_iter().filter_map(|name| Secret::named(env, name));
        let added: Vec<_> = named.filter(|secret| !self.0.secrets.contains(secret)).collect();
        if added.is_empty() {
            self.clone()
        } else {
            Self::of([&self.0.secrets[..], &added].concat())
        }
    }

    /// A quick test. If it is false, no string of this JSON has anything to hide or escape.
    pub fn may_change(&self, json: &str) -> bool {
        marker::may_be_in(json) || self.0.search.may_be_in(json)
    }

    /// Replaces each secret with its marker. Markers stay, so hiding twice changes nothing.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        search::replace(text, self.0.search.find(text))
    }

    /// Also hides a secret that is spread over the events of a stream.
    pub fn hide_in_stream<'a>(&self, body: &'a str) -> Cow<'a, str> {
        let mut found = self.0.search.find(body);
        if !self.0.secrets.is_empty() {
            found.extend(stream::find(&self.0.search, body));
        }
        search::replace(body, found)
    }

    /// For text that is shown as it arrives: takes from `pending` all that is safe to show now.
    pub fn take_shown(&self, pending: &mut String) -> String {
        let ready: String = pending.drain(..self.0.search.open_end(pending)).collect();
        self.hide(&ready).into_owned()
    }

    pub fn hide_in_json(&self, json: &mut serde_json::Value) {
        crate::text::rewrite_strings(json, &mut |text| self.hide(text));
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.0.secrets.len())
    }
}

#[cfg(test)]
mod tests;
